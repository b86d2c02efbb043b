#pragma once

#include <optional>
#include "common/timeline/spans.hpp"

namespace millrace::timeline {

/// Why a device was idle. It is `unknown` only where the log lacks the lines to tell.
enum class Cause : std::uint8_t { no_jobs, synthesis, memory, upload, key_load, unknown };

inline constexpr std::array<std::string_view, 6> cause_names{"no_jobs", "synthesis", "memory",
                                                             "upload",  "key_load",  "unknown"};

constexpr std::string_view name_of(Cause cause) { return cause_names[static_cast<std::size_t>(cause)]; }

template <class T>
using ByCause = std::array<T, cause_names.size()>;

struct Gap {
    Period period;
    /// The partition that ended the gap.
    std::uint32_t next_task = 0;
    /// Whether the partitions on both sides belong to one job.
    bool within_proof = false;
    /// These add up to the gap's length.
    ByCause<Millis> ms_by_cause{};
    /// The part of `Cause::memory` that was a lack of bandwidth, not of budget.
    Millis contention_ms = 0;
    /// The part of `Cause::upload` during which no bytes moved.
    Millis handover_ms = 0;

    /// The cause with the most milliseconds.
    [[nodiscard]] Cause cause() const;
};

/// Gives each idle millisecond a cause, from what the rest of the host was doing.
class CauseFinder {
public:
    /// `log` and `spans` must outlive the finder.
    CauseFinder(const Log& log, const Spans& spans);

    /// For one device: its gaps in order, its key loads and uploads, and the times of its starts and ends that have no
    /// partner.
    void explain(std::vector<Gap>& gaps, const Periods& key_loads, const Periods& uploads,
                 const std::vector<Millis>& lost_ms) const;

private:
    [[nodiscard]] Millis ready_ms(const Gap& gap) const;

    const Spans& spans_;
    /// When some job had partitions yet to be synthesised.
    Periods demand_;
    /// When some job was unfinished, if the log tells.
    std::optional<Periods> unfinished_;
    Periods over_budget_, contended_;
    bool knows_demand_ = false;
};

}  // namespace millrace::timeline
