#include "common/os/heartbeat.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "common/os/service_manager.hpp"

namespace millrace {
namespace {

constexpr int beats_per_period = 4;
/// Timers and polling take less than a twentieth of a core; computing takes more.
constexpr int idle_share_divisor = 20;
/// Some eighty times what a proof takes on the CPU, for each byte of its key.
constexpr std::chrono::microseconds allowance_per_byte(2);

}  // namespace

struct Heartbeat::Effort {
    std::chrono::microseconds cpu_time{};
    long disk_uses = 0;
    /// On a crowded host a thread that wants to compute may get very little time, but it is then preempted.
    long preemptions = 0;

    static Effort of(int who) {
        rusage usage{};
        ::getrusage(who, &usage);
        return {std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                    std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
                usage.ru_majflt + usage.ru_inblock + usage.ru_oublock, usage.ru_nivcsw};
    }
    static Effort of_other_threads() { return of(RUSAGE_SELF) - of(RUSAGE_THREAD); }
    Effort operator-(const Effort& other) const {
        return {cpu_time - other.cpu_time, disk_uses - other.disk_uses, preemptions - other.preemptions};
    }
};

Heartbeat::Heartbeat(std::chrono::milliseconds interval, std::chrono::milliseconds least_allowance)
    : interval_(interval), least_allowance_(least_allowance), beats_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!beats_) fail_with_errno(Fault::system, "create", "an eventfd");
    if (const auto period = watchdog_period())
        interval_ = std::clamp(*period / beats_per_period, std::chrono::milliseconds(1), interval_);
    thread_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

Heartbeat::Scope::Scope(Heartbeat& owner, const Piece& piece) : owner_(owner) {
    const std::lock_guard lock(owner_.mutex_);
    piece_ = owner_.pieces_.insert(owner_.pieces_.end(), piece);
}

Heartbeat::Scope::~Scope() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.pieces_.erase(piece_);
    owner_.has_ended_a_piece_ = true;
}

void Heartbeat::beat(const std::stop_token& stop) {
    const auto period = watchdog_period();
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    Effort before = Effort::of_other_threads();
    std::chrono::milliseconds until_notice{};
    do {
        const Effort now = Effort::of_other_threads();
        until_notice -= interval_;
        if (!is_getting_on(now - std::exchange(before, now))) continue;
        ::eventfd_write(beats_.get(), 1);
        if (!period || until_notice.count() > 0) continue;
        notify_service_manager("WATCHDOG=1");
        until_notice = *period / beats_per_period;
    } while (!stopped.wait_for(lock, stop, interval_, [&] { return stop.stop_requested(); }));
}

// Time is counted in beats and not read from a clock, so a suspension of any length costs only one beat.
bool Heartbeat::is_getting_on(const Effort& effort) {
    const std::lock_guard lock(mutex_);
    const bool has_ended_a_piece = std::exchange(has_ended_a_piece_, false);
    const auto waits = [](const Piece& piece) { return piece.is_bounded_wait; };
    if (pieces_.empty() || std::any_of(pieces_.begin(), pieces_.end(), waits)) return true;

    std::uint64_t bytes = 0;
    for (const Piece& piece : pieces_) bytes += piece.bytes;
    bool has_overrun = false;
    for (Piece& piece : pieces_) {
        piece.peak_bytes = std::max(piece.peak_bytes, bytes);
        piece.time += interval_;
        piece.cpu_time += effort.cpu_time;
        has_overrun |=
            piece.time > least_allowance_ &&
            piece.cpu_time > least_allowance_ + allowance_per_byte * static_cast<std::int64_t>(piece.peak_bytes);
    }
    if (effort.disk_uses > 0) return true;
    return !has_overrun &&
           (has_ended_a_piece || effort.preemptions > 0 || effort.cpu_time * idle_share_divisor > interval_);
}

}  // namespace millrace
