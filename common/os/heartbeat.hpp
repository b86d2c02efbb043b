#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>

#include "common/os/descriptor.hpp"

namespace millrace {

/// Beats twice a second while the process is idle or making progress. The beats go to an eventfd, which the coordinator
/// reads, and to the service manager's watchdog if there is one.
///
/// Progress means that a piece of work ends, or that the process computes, waits for a CPU, or uses a disk. A piece
/// that lasts many times what its size could need is spinning or stuck, whatever the other threads do.
class Heartbeat {
    struct Piece {
        bool is_bounded_wait = false;
        std::uint64_t bytes = 0;
        /// The peak total of all pieces' `bytes` during this piece.
        std::uint64_t peak_bytes = 0;
        std::chrono::microseconds time{}, cpu_time{};
    };

public:
    /// No piece counts as spinning before it has taken `least_allowance`, both by the clock and of CPU time.
    explicit Heartbeat(std::chrono::milliseconds interval = std::chrono::milliseconds(500),
                       std::chrono::milliseconds least_allowance = std::chrono::minutes(1));

    class Scope {
    public:
        Scope(Heartbeat& owner, const Piece& piece);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        Heartbeat& owner_;
        std::list<Piece>::iterator piece_;
    };

    /// Marks a piece of work on a key or files of that size, for as long as the scope lives.
    [[nodiscard]] Scope work(std::uint64_t bytes = 0) { return {*this, {.bytes = bytes}}; }
    /// A wait that has a time limit of its own, and so needs no progress.
    [[nodiscard]] Scope bounded_wait() { return {*this, {.is_bounded_wait = true}}; }
    /// Stops the beats for good, when the process is known to have hung.
    void give_up() { thread_.request_stop(); }
    [[nodiscard]] const Descriptor& beats() const { return beats_; }

private:
    struct Effort;
    void beat(const std::stop_token& stop);
    bool is_getting_on(const Effort& effort);

    std::chrono::milliseconds interval_, least_allowance_;
    Descriptor beats_;
    std::mutex mutex_;
    std::list<Piece> pieces_;
    bool has_ended_a_piece_ = false;
    std::jthread thread_;
};

}  // namespace millrace
