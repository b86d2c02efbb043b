#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace millrace {

/// Feeds the service manager's watchdog while the process holds no work, or gets on with it: it ends a piece,
/// computes, or reads from a disk. Without a watchdog it starts no thread.
class Heartbeat {
public:
    Heartbeat();

    /// Counts as one of something while it lasts. Its end is progress.
    class Scope {
    public:
        Scope(Heartbeat& owner, std::atomic<unsigned>& count) : owner_(owner), count_(count) { ++count_; }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope() {
            ++owner_.scopes_ended_;
            --count_;
        }

    private:
        Heartbeat& owner_;
        std::atomic<unsigned>& count_;
    };

    [[nodiscard]] Scope work() { return {*this, works_}; }
    /// A wait that has a time limit of its own, and so needs no progress.
    [[nodiscard]] Scope bounded_wait() { return {*this, bounded_waits_}; }

    /// For good: the process is known to hang.
    void give_up() { thread_.request_stop(); }

private:
    void beat(const std::stop_token& stop, std::chrono::milliseconds interval);

    std::atomic<unsigned> works_ = 0, bounded_waits_ = 0;
    std::atomic<std::uint64_t> scopes_ended_ = 0;
    std::jthread thread_;
};

}  // namespace millrace
