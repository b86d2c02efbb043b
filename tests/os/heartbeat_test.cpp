#include "common/os/heartbeat.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>

namespace millrace {
namespace {

using namespace std::chrono_literals;

/// Whether the heartbeat comes to miss a hundred beats in a row, or else comes to beat; waiting as only a fault would
/// outlast.
bool becomes(const Heartbeat& heartbeat, bool silent) {
    for (const auto end = std::chrono::steady_clock::now() + 90s; std::chrono::steady_clock::now() < end;) {
        eventfd_t ignored = 0;
        ::eventfd_read(heartbeat.beats().get(), &ignored);
        pollfd entry{heartbeat.beats().get(), POLLIN, 0};
        if ((::poll(&entry, 1, 200) == 0) == silent) return true;
    }
    return false;
}

TEST(Heartbeat, StopsWhileWorkSpinsAndReturnsWhenItEnds) {
    Heartbeat heartbeat(2ms, 20ms);
    {
        const std::jthread spinner([&](const std::stop_token& stop) {
            const auto work = heartbeat.work();
            while (!stop.stop_requested()) continue;
        });
        EXPECT_TRUE(becomes(heartbeat, true));
    }
    EXPECT_TRUE(becomes(heartbeat, false));
}

TEST(Heartbeat, StopsWhileWorkSleepsUnlessItsWaitIsBounded) {
    Heartbeat heartbeat(2ms);
    const auto work = heartbeat.work();
    EXPECT_TRUE(becomes(heartbeat, true));
    const auto waiting = heartbeat.bounded_wait();
    EXPECT_TRUE(becomes(heartbeat, false));
}

}  // namespace
}  // namespace millrace
