#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/algebra/curve_id.hpp"

namespace millrace {

/// One way of cutting the scalars into polynomials of equal length. Times run from the client's call to its results.
struct CommitRow {
    std::uint64_t polynomials = 0;
    std::vector<double> runs_ms;
    /// The time of one extra run, whose commitments are always checked.
    double checked_ms = 0;
};

struct CommitReport {
    CurveId curve = CurveId::bn254;
    std::uint64_t scalars = 0;
    std::string processor;
    unsigned threads = 0;
    /// Whether the timed runs include the check.
    bool is_checked = true;
    std::string device;
    /// Always measured on the CPU, whatever the device.
    std::vector<double> bare_msm_ms;
    std::vector<CommitRow> rows;

    [[nodiscard]] std::string to_text() const;
    [[nodiscard]] std::string to_json() const;
};

}  // namespace millrace
