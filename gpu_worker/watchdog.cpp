#include "gpu_worker/watchdog.hpp"

#include "common/base/units.hpp"

namespace millrace::gpu_worker {
namespace {

constexpr unsigned ticks_per_unit = 20;

}  // namespace

Watchdog::Watchdog(std::chrono::milliseconds unit, OnHang on_hang) : unit_(unit), on_hang_(std::move(on_hang)) {
    if (unit_.count() > 0) thread_ = std::jthread([this](const std::stop_token& stop) { keep_watch(stop); });
}

double Watchdog::partition_weight(std::uint64_t key_bytes) {
    return 1 + static_cast<double>(key_bytes) / static_cast<double>(4 * gibibyte);
}

// Time is counted in ticks and not read from a clock, so a stop of any length costs one tick.
void Watchdog::keep_watch(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    while (!stopped.wait_for(lock, stop, unit_ / ticks_per_unit, [&] { return stop.stop_requested(); })) {
        if (calls_.empty() || pauses_ > 0) continue;
        double weight = 0;
        for (const Call& call : calls_) weight += call.weight;
        if (static_cast<double>(++silent_ticks_) <= weight * ticks_per_unit) continue;
        on_hang_(fmt::format("it hung for {:.0f} s while {}. If it is only slow, raise device_timeout_seconds in the "
                             "configuration",
                             weight * std::chrono::duration<double>(unit_).count(), calls_.front().activity),
                 calls_.front().job);
        return;
    }
}

Watchdog::Watch::Watch(Watchdog& owner, std::string activity, double weight, std::optional<protocol::JobId> job)
    : owner_(owner) {
    const std::lock_guard lock(owner_.mutex_);
    call_ = owner_.calls_.insert(owner_.calls_.end(), {std::move(activity), weight, job});
}

Watchdog::Watch::~Watch() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.calls_.erase(call_);
    owner_.silent_ticks_ = 0;
}

Watchdog::Pause::Pause(Watchdog& owner) : owner_(owner) {
    const std::lock_guard lock(owner_.mutex_);
    ++owner_.pauses_;
}

Watchdog::Pause::~Pause() {
    const std::lock_guard lock(owner_.mutex_);
    --owner_.pauses_;
}

}  // namespace millrace::gpu_worker
