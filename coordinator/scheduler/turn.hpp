#pragma once

#include <tuple>

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// A partition's place in every queue: by priority, then by its user's share of the devices, and then in that user's
/// own order.
struct Turn {
    Priority priority = Priority::normal;
    Instant deadline = Instant::max();
    JobId job = 0;
    std::uint32_t partition = 0;
    /// How many jobs the scheduler had been given when it got this one.
    std::uint64_t arrival = 0;
    UserId user = 0;
    /// When the partition is due on the clock of `Shares`. It is set as the partition leaves its circuit's queue.
    double due_ms = 0;

    /// One user's order: the highest priority first, then the earliest deadline, then the oldest job.
    [[nodiscard]] bool precedes(const Turn& other) const {
        return std::tie(other.priority, deadline, arrival, partition) <
               std::tie(priority, other.deadline, other.arrival, other.partition);
    }

    friend bool operator<(const Turn& left, const Turn& right) {
        return left.priority == right.priority && left.due_ms != right.due_ms ? left.due_ms < right.due_ms
                                                                              : left.precedes(right);
    }
};

}  // namespace millrace::scheduler
