// What the coordinator does by the clock, and how it stops.
#include <cstdlib>

#include "common/base/log.hpp"
#include "common/os/service_manager.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;
using namespace std::chrono_literals;

/// Timeouts count these calls and not the clock, so that time in which the coordinator was stopped counts against
/// nobody.
void Coordinator::tick() {
    loop_.after(1s, [this] { tick(); });
    // First, since a tick starts again what has been held up.
    if (farm_) farm_->tick();
    feed(Tick{});
    producers_.drop_dead();
    for (const JobId id : std::exchange(endings_to_retry_, {})) store_ending(id);
    for (const auto& [worker, pid] : workers_.count_silent_seconds(config_.stall_timeout_s)) {
        if (!scheduler_.is_awaited(worker)) continue;
        log_warning("worker {} has been stopped or hung for {} s, so it is killed", pid, config_.stall_timeout_s);
        workers_.kill(worker);
    }
    if (!std::exchange(expiring_, true)) expire_results();
}

std::uint64_t Coordinator::result_lifetime_ms() const {
    // A private cluster's results take memory, and its one client waits for each.
    constexpr std::uint64_t private_ms = 10 * 60 * 1000;
    return state_ ? config_.keep_results_ms : private_ms;
}

/// Its answer also shows that this thread and the store's are both making progress.
void Coordinator::expire_results() {
    store_->expire(result_lifetime_ms(), [this](const auto& answer) {
        notify_service_manager("WATCHDOG=1");
        const auto* count = std::get_if<std::uint64_t>(&answer);
        expiring_ = count != nullptr && *count > 0;
        if (expiring_) expire_results();
    });
}

void Coordinator::stop() {
    if (std::exchange(stopping_, true)) return;
    notify_service_manager(
        fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", (config_.stop_timeout_s + 30ULL) * 1'000'000));
    feed(Stopping{});
    if (farm_) farm_->tick();
    if (scheduler_.has_work_in_flight()) log_info("stopping once the partitions in flight are proved");
    exit_when_quiet(std::chrono::steady_clock::now() + std::chrono::seconds(config_.stop_timeout_s));
}

void Coordinator::exit_when_quiet(Instant deadline) {
    store_->flush([this, deadline, was_quiet = !scheduler_.has_work_in_flight()](const auto&) {
        const bool late = std::chrono::steady_clock::now() >= deadline;
        if (farm_ && was_quiet) farm_->claimant().give_back();
        const bool is_settled =
            erasures_ == 0 && partitions_in_admission_ == 0 && !(farm_ && farm_->claimant().has_loose_ends());
        if (!late && !(was_quiet && is_settled)) {
            return loop_.after(5ms, [this, deadline] { exit_when_quiet(deadline); });
        }
        store_->settle([this](const auto&) {
            log_info("stopped, with {} jobs stored for the next start",
                     scheduler_.load().unfinished_jobs + refused_endings_);
            // What is stored is whole at any moment, and a key may be half hashed.
            std::_Exit(EXIT_SUCCESS);
        });
    });
}

}  // namespace millrace::coordinator
