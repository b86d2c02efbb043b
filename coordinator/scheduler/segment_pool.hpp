#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// Accounts for segments, which it knows only by id. A segment serves one user for its whole life, because a past
/// holder keeps its mapping.
class SegmentPool {
public:
    [[nodiscard]] std::uint64_t size() const { return users_.size(); }
    [[nodiscard]] std::uint64_t leased() const { return users_.size() - free_.size(); }

    /// All or nothing. Reuses the user's free segments, latest first, then grows the pool up to `capacity`, retiring
    /// other users' free segments for room.
    std::optional<std::vector<SegmentId>> lease(std::uint64_t count, UserId user, std::uint64_t capacity);

    void release(std::span<const SegmentId> segments);

    /// Retires free segments until at most `capacity` are left. False, with nothing retired, if more are leased.
    bool shrink_to(std::uint64_t capacity);

    /// The segments retired since the last call.
    std::vector<SegmentId> take_retired();

private:
    std::map<SegmentId, UserId> users_;
    /// The most recently released is last.
    std::vector<SegmentId> free_;
    std::vector<SegmentId> retired_;
    SegmentId next_id_ = 1;
};

}  // namespace millrace::scheduler
