#include "coordinator/scheduler/segment_pool.hpp"

#include <algorithm>
#include <utility>

#include "common/algebra/check.hpp"

namespace millrace::scheduler {

std::optional<std::vector<SegmentId>> SegmentPool::lease(std::uint64_t count, UserId user, std::uint64_t capacity) {
    if (leased() + count > capacity) return std::nullopt;

    std::vector<SegmentId> lease;
    for (std::size_t index = free_.size(); index-- > 0 && lease.size() < count;) {
        if (users_.at(free_[index]) != user) continue;
        lease.push_back(free_[index]);
        free_.erase(free_.begin() + index);
    }
    while (lease.size() < count) {
        users_.emplace(next_id_, user);
        lease.push_back(next_id_++);
    }
    shrink_to(capacity);
    return lease;
}

void SegmentPool::release(std::span<const SegmentId> segments) {
    // In reverse, so that the next lease starts with the same segments: they are the ones that have pages.
    free_.insert(free_.end(), segments.rbegin(), segments.rend());
    MILLRACE_CHECK(free_.size() <= users_.size());
}

bool SegmentPool::shrink_to(std::uint64_t capacity) {
    if (leased() > capacity) return false;
    const auto end = free_.begin() + (size() - std::min(size(), capacity));
    for (auto segment = free_.begin(); segment != end; ++segment) {
        users_.erase(*segment);
        retired_.push_back(*segment);
    }
    free_.erase(free_.begin(), end);
    return true;
}

std::vector<SegmentId> SegmentPool::take_retired() { return std::exchange(retired_, {}); }

}  // namespace millrace::scheduler
