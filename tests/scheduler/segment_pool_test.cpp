#include "coordinator/scheduler/segment_pool.hpp"

#include <gmock/gmock.h>

namespace millrace::scheduler {
namespace {

using ::testing::IsEmpty;
using ::testing::UnorderedElementsAreArray;

TEST(SegmentPool, LeasesAllOrNothing) {
    SegmentPool pool;
    ASSERT_TRUE(pool.lease(3, {0}, 5));
    EXPECT_FALSE(pool.lease(3, {0}, 5));
    EXPECT_EQ(pool.size(), 3U);
    EXPECT_TRUE(pool.lease(2, {0}, 5));
}

TEST(SegmentPool, GivesTheSameSegmentsInTheSameOrderAgain) {
    SegmentPool pool;
    const auto first = pool.lease(3, {0}, 9).value();
    pool.release(std::span(first).subspan(1));
    pool.release(std::span(first).first(1));
    EXPECT_EQ(pool.lease(3, {0}, 9), first);
}

TEST(SegmentPool, RetiresOneUsersSegmentsRatherThanLendThemToAnother) {
    SegmentPool pool;
    const auto first = pool.lease(2, {1000}, 2).value();
    pool.release(first);
    const auto second = pool.lease(2, {1001}, 2).value();
    for (const SegmentId id : second) EXPECT_THAT(first, ::testing::Not(::testing::Contains(id)));
    EXPECT_THAT(pool.take_retired(), UnorderedElementsAreArray(first));
    EXPECT_EQ(pool.size(), 2U);
}

TEST(SegmentPool, ShrinksOnlyByFreeSegments) {
    SegmentPool pool;
    const auto held = pool.lease(2, {0}, 9).value(), returned = pool.lease(2, {0}, 9).value();
    pool.release(returned);
    EXPECT_FALSE(pool.shrink_to(1));
    EXPECT_THAT(pool.take_retired(), IsEmpty());
    EXPECT_TRUE(pool.shrink_to(2));
    EXPECT_THAT(pool.take_retired(), UnorderedElementsAreArray(returned));
    EXPECT_EQ(pool.leased(), held.size());
}

}  // namespace
}  // namespace millrace::scheduler
