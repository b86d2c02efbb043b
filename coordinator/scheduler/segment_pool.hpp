#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// Accounts for the segments of all nodes, which it knows only by id.
class SegmentPool {
public:
    /// A segment never changes owner, because a past holder keeps its mapping, and the pages stay on the node that
    /// first wrote them.
    struct Owner {
        UserId user = 0;
        NodeId node = any_node;
        /// A producer may write to it at any time, so it never holds what the cluster has synthesised.
        bool is_for_producers = false;

        friend bool operator==(const Owner&, const Owner&) = default;
    };
    struct Count {
        std::uint64_t all = 0, leased = 0;
    };

    [[nodiscard]] std::uint64_t size() const { return owners_.size(); }
    [[nodiscard]] std::uint64_t leased() const { return owners_.size() - free_.size(); }
    [[nodiscard]] Count on(NodeId node) const;

    /// All or nothing. Reuses the owner's free segments, latest first, then grows the pool up to `capacity`, retiring
    /// other owners' free segments for room.
    std::optional<std::vector<SegmentId>> lease(std::uint64_t count, Owner owner, std::uint64_t capacity);

    void release(std::span<const SegmentId> segments);

    /// Ends a lease whose segments must never be used again.
    void retire(std::span<const SegmentId> segments);

    /// Retires free segments until at most `capacity` are left. False, with nothing retired, if more are leased.
    bool shrink_to(std::uint64_t capacity);

    /// The segments retired since the last call.
    std::vector<SegmentId> take_retired();

private:
    std::map<SegmentId, Owner> owners_;
    std::map<NodeId, Count> counts_;
    /// The most recently released is last.
    std::vector<std::pair<SegmentId, Owner>> free_;
    std::vector<SegmentId> retired_;
    SegmentId next_id_ = 1;
};

}  // namespace millrace::scheduler
