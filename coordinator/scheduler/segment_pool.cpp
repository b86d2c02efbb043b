#include "coordinator/scheduler/segment_pool.hpp"

#include <algorithm>
#include <utility>

#include "common/base/check.hpp"

namespace millrace::scheduler {

SegmentPool::Count SegmentPool::on(NodeId node) const {
    const auto found = counts_.find(node);
    return found == counts_.end() ? Count{} : found->second;
}

std::optional<std::vector<SegmentId>> SegmentPool::lease(std::uint64_t count, Owner owner, std::uint64_t capacity) {
    if (leased() + count > capacity) return std::nullopt;

    std::vector<SegmentId> lease;
    auto first = free_.end();
    while (first != free_.begin() && lease.size() < count) {
        if ((--first)->second == owner) lease.push_back(first->first);
    }
    free_.erase(std::remove_if(first, free_.end(), [&](const auto& entry) { return entry.second == owner; }),
                free_.end());
    counts_[owner.node].all += count - lease.size();
    counts_[owner.node].leased += count;
    while (lease.size() < count) {
        owners_.emplace(next_id_, owner);
        lease.push_back(next_id_++);
    }
    shrink_to(capacity);
    return lease;
}

void SegmentPool::release(std::span<const SegmentId> segments) {
    // In reverse, so that the next lease starts with the same segments: they are the ones that have pages.
    for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
        --counts_[free_.emplace_back(*segment, owners_.at(*segment)).second.node].leased;
    }
    MILLRACE_CHECK(free_.size() <= owners_.size());
}

void SegmentPool::retire(std::span<const SegmentId> segments) {
    for (const SegmentId id : segments) {
        Count& count = counts_[owners_.extract(id).mapped().node];
        count = {count.all - 1, count.leased - 1};
        retired_.push_back(id);
    }
}

bool SegmentPool::shrink_to(std::uint64_t capacity) {
    if (leased() > capacity) return false;
    const auto end = free_.begin() + (size() - std::min(size(), capacity));
    for (auto entry = free_.begin(); entry != end; ++entry) {
        owners_.erase(entry->first);
        --counts_[entry->second.node].all;
        retired_.push_back(entry->first);
    }
    free_.erase(free_.begin(), end);
    return true;
}

std::vector<SegmentId> SegmentPool::take_retired() { return std::exchange(retired_, {}); }

}  // namespace millrace::scheduler
