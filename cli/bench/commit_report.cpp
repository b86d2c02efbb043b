#include "cli/bench/commit_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/bench/report.hpp"
#include "common/base/printable.hpp"
#include "common/formats/json.hpp"

namespace millrace {
namespace {

std::string time_columns(const std::vector<double>& runs_ms) {
    return fmt::format("{:>11.1f}{:>10.1f}{:>10.1f}", median(runs_ms), std::ranges::min(runs_ms),
                       std::ranges::max(runs_ms));
}

std::string time_members(const std::vector<double>& runs_ms) {
    return fmt::format(R"("median_ms": {:.3f}, "min_ms": {:.3f}, "max_ms": {:.3f}, "runs_ms": [{:.3f}])",
                       median(runs_ms), std::ranges::min(runs_ms), std::ranges::max(runs_ms), fmt::join(runs_ms, ", "));
}

}  // namespace

std::string CommitReport::to_text() const {
    std::string text = fmt::format("scalars   {} on {}, with the setup resident\n", scalars, curve_name(curve));
    text += fmt::format("host      {}; threads: {}\ndevice    {}\n", processor, threads, printable(device));
    text += fmt::format("runs      {} each, {} the check, after a warm-up; all agree with one more, checked run\n\n",
                        bare_msm_ms.size(), is_checked ? "with" : "without");
    text += fmt::format("{:>11}{:>10}{:>11}{:>10}{:>10}{:>12}{:>17}\n", "polynomials", "length", "median ms", "min ms",
                        "max ms", "x bare MSM", "checked run ms");
    for (const CommitRow& row : rows) {
        text += fmt::format("{:>11}{:>10}{}{:>12.2f}{:>17.1f}\n", row.polynomials, scalars / row.polynomials,
                            time_columns(row.runs_ms), median(row.runs_ms) / median(bare_msm_ms), row.checked_ms);
    }
    return text + fmt::format("{:<21}{}\n", "bare MSM on the CPU", time_columns(bare_msm_ms));
}

std::string CommitReport::to_json() const {
    std::vector<std::string> row_objects;
    row_objects.reserve(rows.size());
    for (const CommitRow& row : rows) {
        row_objects.push_back(
            fmt::format(R"({{"polynomials": {}, "length": {}, {}, "ratio": {:.3f}, "checked_ms": {:.3f}}})",
                        row.polynomials, scalars / row.polynomials, time_members(row.runs_ms),
                        median(row.runs_ms) / median(bare_msm_ms), row.checked_ms));
    }
    return fmt::format(R"({{
  "curve": {},
  "scalars": {},
  "processor": {},
  "threads": {},
  "device": {},
  "checked": {},
  "cpu_msm": {{{}}},
  "rows": [
    {}
  ]
}}
)",
                       json_quoted(curve_name(curve)), scalars, json_quoted(processor), threads, json_quoted(device),
                       is_checked, time_members(bare_msm_ms), fmt::join(row_objects, ",\n    "));
}

}  // namespace millrace
