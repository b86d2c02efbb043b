#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "common/protocol/types.hpp"

namespace millrace::gpu_worker {

/// Tells when a device has hung. Calls queue behind each other there, so a hang is when none of those in progress has
/// ended for as long as all of them together are allowed. Time in which the process is stopped does not count.
class Watchdog {
    struct Call {
        std::string activity;
        double weight;
        std::optional<protocol::JobId> job;
    };

public:
    /// Called once, on the watchdog's thread, about the oldest call. No `Watch` begins or ends until it returns.
    using OnHang = std::function<void(const std::string& message, std::optional<protocol::JobId> job)>;

    /// A call is allowed its weight times `unit`. With a unit of zero nothing is watched.
    Watchdog(std::chrono::milliseconds unit, OnHang on_hang);

    static double partition_weight(std::uint64_t key_bytes);
    /// Loading reads a disk, and starting may compile the kernels.
    static double load_weight(std::uint64_t key_bytes) { return 5 * partition_weight(key_bytes); }

    /// A call that is in progress while this exists. `activity` completes "while ...".
    class Watch {
    public:
        Watch(Watchdog& owner, std::string activity, double weight, std::optional<protocol::JobId> job = std::nullopt);
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;
        ~Watch();

    private:
        Watchdog& owner_;
        std::list<Call>::iterator call_;
    };

    /// Stops the clock while it exists, for a wait that is no fault of the device's.
    class Pause {
    public:
        explicit Pause(Watchdog& owner);
        Pause(const Pause&) = delete;
        Pause& operator=(const Pause&) = delete;
        ~Pause();

    private:
        Watchdog& owner_;
    };

private:
    void keep_watch(const std::stop_token& stop);

    std::chrono::milliseconds unit_;
    OnHang on_hang_;
    std::mutex mutex_;
    std::list<Call> calls_;
    unsigned pauses_ = 0;
    std::uint64_t silent_ticks_ = 0;
    std::jthread thread_;
};

}  // namespace millrace::gpu_worker
