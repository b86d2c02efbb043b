#include "common/os/heartbeat.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "common/os/service_manager.hpp"

namespace millrace {
namespace {

constexpr int beats_per_period = 4;
/// Timers and polling take less than a twentieth of a core; computing takes more.
constexpr int idle_share_divisor = 20;

struct Effort {
    std::chrono::microseconds cpu_time;
    long disk_reads;

    static Effort so_far() {
        rusage usage{};
        ::getrusage(RUSAGE_SELF, &usage);
        return {std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                    std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
                usage.ru_majflt + usage.ru_inblock};
    }
};

}  // namespace

Heartbeat::Heartbeat() {
    const auto period = watchdog_period();
    if (!period) return;
    const auto interval = std::max(*period / beats_per_period, std::chrono::milliseconds(1));
    thread_ = std::jthread([this, interval](const std::stop_token& stop) { beat(stop, interval); });
}

void Heartbeat::beat(const std::stop_token& stop, std::chrono::milliseconds interval) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    Effort before = Effort::so_far();
    std::uint64_t ended_before = 0;
    do {
        const Effort now = Effort::so_far();
        const std::uint64_t ended = scopes_ended_;
        const bool progressed = ended != ended_before || now.disk_reads != before.disk_reads ||
                                (now.cpu_time - before.cpu_time) * idle_share_divisor > interval;
        if (works_ == 0 || bounded_waits_ > 0 || progressed) notify_service_manager("WATCHDOG=1");
        before = now;
        ended_before = ended;
    } while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }));
}

}  // namespace millrace
