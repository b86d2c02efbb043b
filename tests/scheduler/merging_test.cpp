#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Jobs wait while the only synthesis process is drained.
class Merging : public Rig {
protected:
    void SetUp() override {
        join(synth);
        feed(CircuitAdded{.circuit = circuit, .needs = {.segments = 40}, .key_name = "setup.ptau", .is_setup = true});
        join_and_load(gpu, "GPU-a");
        command<CircuitReady>();
        feed(WorkerDrained{synth, true});
    }

    void queue(JobId job, BatchSize batch, UserId user = 0, Priority priority = Priority::normal) {
        feed(JobSubmitted{.job = job,
                          .circuit = circuit,
                          .user = user,
                          .priority = priority,
                          .partitions = {{.batch = batch}},
                          .operation = Operation::commit});
    }

    Gather resume() {
        feed(WorkerDrained{synth, false});
        return order<Gather>(synth);
    }

    void finish(const Gather& gather, std::vector<std::uint8_t> bytes, bool valid = true) {
        report(synth, WantSegments{gather.task});
        report(synth, Filled{gather.task, order<Lease>(synth).segments.size(), 1});
        report(gpu, Proved{order<Prove>(gpu).task, valid, {.bytes = std::move(bytes)}, {}});
    }

    std::map<JobId, std::vector<std::uint8_t>> results() {
        std::map<JobId, std::vector<std::uint8_t>> found;
        while (const auto ended = find_command<JobEnded>()) {
            if (const auto* result = std::get_if<JobResult>(&ended->outcome))
                found[ended->job] = result->proofs[0].bytes;
        }
        return found;
    }
};

TEST_F(Merging, GivesEachJobItsOwnCommitmentsEvenIfOneBetweenIsCancelled) {
    for (const JobId job : {1, 2, 3}) queue(job, {job, 100});
    const Gather gather = resume();
    EXPECT_THAT(gather.followers, ElementsAre(2, 3));
    EXPECT_TRUE(scheduler_->is_in_hand(3));
    feed(JobCancelled{2, {}});
    finish(gather, {1, 2, 2, 3, 3, 3});
    EXPECT_EQ(results(), (std::map<JobId, std::vector<std::uint8_t>>{{1, {1}}, {3, {3, 3, 3}}}));
    EXPECT_EQ(scheduler_->load().unfinished_partitions, 0U);
}

TEST_F(Merging, KeepsUsersAndPrioritiesApartAndBatchesWithinTheirLimit) {
    queue(1, {1, 1 << 19});
    queue(2, {1, 1}, 7);
    queue(3, {1, (1 << 19) + 1});
    queue(4, {1, 1 << 19});
    queue(5, {1, 1}, 0, Priority::low);
    EXPECT_THAT(resume().followers, ElementsAre(4));
}

TEST_F(Merging, LeasesOnlyWhatTheBatchTakes) {
    queue(1, {1, 40'000});
    report(synth, WantSegments{resume().task});
    EXPECT_EQ(order<Lease>(synth).segments.size(), 2U);
}

TEST_F(Merging, FollowersOutliveACancelledLeader) {
    for (const JobId job : {1, 2}) queue(job, {1, 1});
    const Gather gather = resume();
    feed(JobCancelled{1, {}});
    report(synth, WantSegments{gather.task});
    finish(order<Gather>(synth), {2});
    EXPECT_THAT(results(), ElementsAre(::testing::Pair(2, ElementsAre(2))));
}

TEST_F(Merging, AFailureOfTheBatchFailsNoJobUntilItHasRunAlone) {
    for (const JobId job : {1, 2}) queue(job, {1, 1});
    report(synth, TaskFailed{resume().task, {Fault::system, "one of the files is gone"}});
    EXPECT_FALSE(find_command<JobEnded>());
    const auto alone = order<Gather>(synth);
    EXPECT_THAT(alone.followers, IsEmpty());
    finish(alone, {1});
    EXPECT_THAT(results(), ElementsAre(::testing::Pair(1, ElementsAre(1))));
    report(synth, TaskFailed{order<Gather>(synth).task, {Fault::system, "its file is gone"}});
    EXPECT_EQ(failure().message, "its file is gone");
}

TEST_F(Merging, ABatchThatFailsItsCheckDeliversNothingAndCountsAgainstTheDevice) {
    for (const JobId job : {1, 2}) queue(job, {1, 1});
    finish(resume(), {1, 2}, false);
    EXPECT_THAT(results(), IsEmpty());
    EXPECT_EQ(device().recent_faults, 1U);
    EXPECT_THAT(order<Gather>(synth).followers, IsEmpty());
}

}  // namespace
}  // namespace millrace::scheduler
