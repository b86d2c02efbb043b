#pragma once

#include <optional>

#include <algorithm>
#include "common/timeline/causes.hpp"

namespace millrace::timeline {

/// The shortest gap that each bucket holds.
inline constexpr std::array<Millis, 5> bucket_edges_ms{0, 100, 500, 1000, 2000};

struct Tally {
    std::uint64_t count = 0;
    Millis total_ms = 0;
};

struct GapFigures {
    Tally all, within_proof, between_proofs;
    /// 0 if there is no gap.
    Millis min_ms = 0, max_ms = 0;
    std::array<std::uint64_t, bucket_edges_ms.size()> buckets{};
    /// A gap is counted under its main cause, and each of its milliseconds under that millisecond's cause.
    ByCause<Tally> causes{};
    Millis contention_ms = 0, handover_ms = 0;

    void add(const Gap& gap);
};

/// The distribution of one stage's time over partitions, jobs or key loads. Percentiles are by nearest rank.
struct Spread {
    Stage stage{};
    /// A kernel's or the host's phase.
    Word label = 0;
    Tally tally;
    Millis min_ms = 0, median_ms = 0, p95_ms = 0, max_ms = 0;
};

/// For one device, or summed over all. Busy time and gaps add up to the span.
struct Figures {
    std::uint64_t partitions = 0;
    Millis busy_ms = 0, span_ms = 0;
    /// The union of the kernels; empty if the log has none.
    std::optional<Millis> kernel_ms;
    /// Of the busy time outside kernels, the part during which an upload ran.
    Millis upload_stall_ms = 0;
    GapFigures gaps;
    /// Each partition counts as its share of its job, unless that failed.
    double proofs = 0;
    /// The total length of the runs, each from its first start to its last end, however many devices worked.
    Millis elapsed_ms = 0;
    std::vector<Spread> phases;

    [[nodiscard]] double share_of_span(Millis ms) const {
        return span_ms > 0 ? static_cast<double>(ms) / static_cast<double>(span_ms) : 0;
    }
    /// What a proof would have taken if the span had shrunk to `ms`.
    [[nodiscard]] double seconds_per_proof(Millis ms) const {
        return proofs > 0 ? static_cast<double>(elapsed_ms) / 1000 / proofs * share_of_span(ms) : 0;
    }
};

struct Device {
    /// 0 in a log that names none.
    Word name = 0;
    Figures figures;
    Periods busy, kernels;
    std::vector<Gap> gaps;
};

/// How long synthesis took in the quarter of partitions that began beside the fewest others, and beside the most.
struct Crowding {
    struct Level {
        std::uint64_t running = 0;
        Millis median_ms = 0;
    };
    Level quiet, crowded;
    /// The mean number of syntheses running, over the time when any ran.
    double mean_running = 0;
    /// How many must run at once to keep up with the devices.
    std::uint64_t needed = 0;
};

struct JobFacts {
    /// A job that the log has only a part of counts as that part, unless the log gives its size.
    std::uint32_t partitions = 0;
    Word circuit = 0;
    bool has_failed = false;
};

struct Analysis {
    Log log;
    Spans spans;
    /// Parallel to `log.jobs`.
    std::vector<JobFacts> jobs;
    /// In order of name.
    std::vector<Device> devices;
    Figures total;
    /// Empty without syntheses.
    std::optional<Crowding> crowding;

    [[nodiscard]] std::uint64_t failed_jobs() const {
        return std::count_if(jobs.begin(), jobs.end(), [](const JobFacts& job) { return job.has_failed; });
    }
};

Analysis analyse(Log log);

}  // namespace millrace::timeline
