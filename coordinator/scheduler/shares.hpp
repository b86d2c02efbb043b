#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "coordinator/scheduler/turn.hpp"

namespace millrace::scheduler {

/// Shares each priority's device time equally between the users who want it, by start-time fair queueing.
///
/// Each priority has a clock, which reads the due time of the latest partition to reach a device. A user's partitions
/// fall due one after another, each when the one before has had its time, and never before now. So a user who has asked
/// for little goes ahead of one with a backlog, and nobody saves up by being idle.
class Shares {
public:
    /// When the user's next partition of that priority is due.
    [[nodiscard]] double next_due_ms(const Turn& turn) const {
        const Clock& clock = clock_of(turn);
        const auto found = clock.booked_until_ms.find(turn.user);
        return found != clock.booked_until_ms.end() ? found->second : clock.now_ms;
    }

    /// Returns the due time, and books `device_ms` from then on.
    double book(const Turn& turn, double device_ms) {
        const double due_ms = next_due_ms(turn);
        clock_of(turn).booked_until_ms[turn.user] = due_ms + device_ms;
        return due_ms;
    }

    /// Call it as a partition goes to a device.
    void advance_to(const Turn& turn) {
        Clock& clock = clock_of(turn);
        clock.now_ms = std::max(clock.now_ms, turn.due_ms);
        std::erase_if(clock.booked_until_ms, [&](const auto& entry) { return entry.second <= clock.now_ms; });
    }

private:
    struct Clock {
        double now_ms = 0;
        /// Only times after `now_ms`.
        std::map<UserId, double> booked_until_ms;
    };

    [[nodiscard]] Clock& clock_of(const Turn& turn) { return clocks_.at(static_cast<std::size_t>(turn.priority)); }
    [[nodiscard]] const Clock& clock_of(const Turn& turn) const {
        return clocks_.at(static_cast<std::size_t>(turn.priority));
    }

    std::array<Clock, priority_names.size()> clocks_;
};

}  // namespace millrace::scheduler
