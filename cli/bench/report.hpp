#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/bench/workload.hpp"

namespace boost::json {
class object;
}

namespace millrace {

/// The middle value, or the mean of the middle two. `values` must not be empty.
double median(std::vector<double> values);

/// Some runs' times, with their median, least and greatest.
boost::json::object times_to_json(const std::vector<double>& runs_ms);

/// One way of proving, with an entry for each timed run.
struct Series {
    std::vector<double> wall_ms;
    /// Empty for a resident cluster, whose processes live on.
    std::vector<double> cpu_ms;
    std::optional<std::uint64_t> peak_pss_bytes;
};

struct PhaseSeries {
    std::string name;
    std::vector<double> ms;
};

struct BenchReport {
    Workload workload;
    std::string processor;
    unsigned threads = 0;
    /// The device and the phases that `prove` reported.
    std::string device;
    std::vector<PhaseSeries> phases;

    Series prove;
    std::optional<Series> resident, peer;
    std::string peer_path;
    /// If set, a series without a peak is one whose PSS could not be read.
    bool memory_wanted = false;
    unsigned proofs_verified = 0;

    [[nodiscard]] std::string to_text() const;
    [[nodiscard]] std::string to_json() const;
};

}  // namespace millrace
