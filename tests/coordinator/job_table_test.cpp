#include "coordinator/jobs/job_table.hpp"

#include <gmock/gmock.h>

#include "coordinator/recent_marks.hpp"

namespace millrace::coordinator {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr protocol::Epoch epoch = 0x0123456789abcdef;

TEST(JobTable, TakesItsClustersIdsFromAnyEpochButNoOtherClusters) {
    const JobTable jobs(epoch);
    EXPECT_EQ(jobs.id_of(JobTable(epoch ^ 0xffffff).public_id(7)), 7U);
    EXPECT_THAT([&] { return jobs.id_of(JobTable(~epoch).public_id(7)); },
                ThrowsMessage<Error>(HasSubstr("another cluster")));
    for (const char* text : {"", "1", "0123456789", "0123456789-", "0123456789-1x", "0123456789-0", "0123456789--1",
                             "0123456789-9223372036854775808"}) {
        EXPECT_THAT([&] { return jobs.id_of(text); }, ThrowsMessage<Error>(HasSubstr("what `millrace submit` printed")))
            << text;
    }
}

TEST(RecentMarks, GivesWhatIsLeftOfTheLinesAfterAGivenOne) {
    RecentMarks marks(6);
    for (const char* line : {"a", "b", "c", "d"}) marks.add(line);
    EXPECT_EQ(marks.count(), 4U);
    EXPECT_EQ(marks.text(0), "b\nc\nd\n");
    EXPECT_EQ(marks.text(3), "d\n");
    EXPECT_EQ(marks.text(9), "");
}

}  // namespace
}  // namespace millrace::coordinator
