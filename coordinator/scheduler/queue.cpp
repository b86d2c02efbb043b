#include "coordinator/scheduler/queue.hpp"

namespace millrace::scheduler {

bool Queue::erase(const Turn& turn) {
    const auto line = lines_.find({turn.priority, turn.user});
    if (line == lines_.end() || line->second.erase(turn) == 0) return false;
    if (line->second.empty()) lines_.erase(line);
    --size_;
    return true;
}

Turn Queue::next(const Shares& shares) const {
    std::optional<Turn> best;
    for (const auto& [owner, line] : lines_) {
        Turn first = *line.begin();
        if (best && first.priority < best->priority) break;
        first.due_ms = shares.next_due_ms(first);
        if (!best || first < *best) best = first;
    }
    return best.value();
}

const Queue::Line& Queue::line_of(const Turn& turn) const {
    static const Line none;
    const auto line = lines_.find({turn.priority, turn.user});
    return line != lines_.end() ? line->second : none;
}

}  // namespace millrace::scheduler
