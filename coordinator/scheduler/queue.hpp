#pragma once

#include <map>
#include <optional>
#include <set>

#include "coordinator/scheduler/shares.hpp"

namespace millrace::scheduler {

/// A circuit's partitions that wait for synthesis, in a line for each priority and user. It ignores `Turn::due_ms`.
class Queue {
    struct Precedes {
        bool operator()(const Turn& left, const Turn& right) const { return left.precedes(right); }
    };

public:
    using Line = std::set<Turn, Precedes>;

    void insert(const Turn& turn) { size_ += lines_[{turn.priority, turn.user}].insert(turn).second ? 1 : 0; }
    /// False if the partition was not here.
    bool erase(const Turn& turn);

    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] std::size_t size() const { return size_; }
    /// Empty if the queue is.
    [[nodiscard]] std::optional<Priority> highest_priority() const {
        return empty() ? std::nullopt : std::optional(lines_.begin()->first.first);
    }

    /// The first partition of the user who is due first, at the highest priority. The queue must not be empty.
    [[nodiscard]] Turn next(const Shares& shares) const;
    /// The partitions of the same user and priority.
    [[nodiscard]] const Line& line_of(const Turn& turn) const;

private:
    /// No line is empty.
    std::map<std::pair<Priority, UserId>, Line, std::greater<>> lines_;
    std::size_t size_ = 0;
};

}  // namespace millrace::scheduler
