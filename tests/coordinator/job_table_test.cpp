#include "coordinator/job_table.hpp"

#include <gmock/gmock.h>

#include "common/os/shared_memory.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Epoch epoch = 0x0123456789abcdef;

TEST(JobTable, ShowsAJobAndItsKeyOnlyToItsUser) {
    JobTable jobs(epoch, {});
    const JobId id = jobs.add({.user = 1000, .idempotency_key = "key"});
    EXPECT_EQ(jobs.at(jobs.public_id(id), 1000).id, id);
    EXPECT_NE(jobs.find_by_key(1000, "key"), nullptr);
    for (const scheduler::UserId other : {0U, 1001U}) {
        EXPECT_THAT([&] { jobs.at(jobs.public_id(id), other); }, ThrowsMessage<Error>(HasSubstr("you have no job")));
        EXPECT_EQ(jobs.find_by_key(other, "key"), nullptr);
    }
}

TEST(JobTable, NeverTakesAnEarlierCoordinatorsIdForItsOwn) {
    JobTable before(~epoch, {}), after(epoch, {});
    const std::string old_id = before.public_id(before.add({}));
    after.add({});
    EXPECT_THAT([&] { after.at(old_id, 0); }, ThrowsMessage<Error>(HasSubstr("before this coordinator started")));
    for (const char* text : {"", "1", "0123456789", "0123456789-", "0123456789-1x"}) {
        EXPECT_THAT([&] { after.at(text, 0); }, ThrowsMessage<Error>(HasSubstr("what `millrace submit` printed")))
            << text;
    }
}

TEST(JobTable, ClosesTheWitnessesWhenAJobEnds) {
    JobTable jobs(epoch, {});
    const JobId id = jobs.add({.witnesses = {share(create_memory_file("witness"))}});
    const std::weak_ptr<const Descriptor> witness = jobs.at(id).witnesses.front();
    EXPECT_EQ(jobs.open_witnesses(), 1U);
    jobs.end(id, Failure{});
    EXPECT_TRUE(witness.expired());
    EXPECT_EQ(jobs.open_witnesses(), 0U);
}

TEST(JobTable, ForgetsTheOldestResultsBeyondEitherBoundButNoUnfinishedJob) {
    JobTable jobs(epoch, {.jobs = 2, .bytes = 1000});
    const JobId unfinished = jobs.add({});
    const auto finish = [&](const std::string& key, std::size_t bytes) {
        jobs.end(jobs.add({.idempotency_key = key}),
                 JobResult{.proofs = {{.bytes = std::vector<std::uint8_t>(bytes)}}});
    };
    for (const char* key : {"a", "b", "c"}) finish(key, 10);
    EXPECT_EQ(jobs.find_by_key(0, "a"), nullptr);
    EXPECT_NE(jobs.find_by_key(0, "b"), nullptr);
    finish("large", 2000);
    EXPECT_EQ(jobs.find_by_key(0, "c"), nullptr);
    EXPECT_NE(jobs.find_by_key(0, "large"), nullptr);
    EXPECT_FALSE(jobs.at(jobs.public_id(unfinished), 0).outcome);
}

}  // namespace
}  // namespace millrace::coordinator
