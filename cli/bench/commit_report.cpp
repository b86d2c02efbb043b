#include "cli/bench/commit_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/bench/report.hpp"
#include "common/base/printable.hpp"
#include "common/formats/json_output.hpp"

namespace millrace {
namespace {

std::string time_columns(const std::vector<double>& runs_ms) {
    return fmt::format("{:>11.1f}{:>10.1f}{:>10.1f}", median(runs_ms), std::ranges::min(runs_ms),
                       std::ranges::max(runs_ms));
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
    const auto row_to_json = [&](const CommitRow& row) {
        boost::json::object object = times_to_json(row.runs_ms);
        object.insert({{"polynomials", row.polynomials},
                       {"length", scalars / row.polynomials},
                       {"ratio", median(row.runs_ms) / median(bare_msm_ms)},
                       {"checked_ms", row.checked_ms}});
        return object;
    };
    return json_line({{"curve", curve_name(curve)},
                      {"scalars", scalars},
                      {"processor", processor},
                      {"threads", threads},
                      {"device", device},
                      {"checked", is_checked},
                      {"cpu_msm", times_to_json(bare_msm_ms)},
                      {"rows", array_of(rows, row_to_json)}});
}

}  // namespace millrace
