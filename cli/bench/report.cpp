#include "cli/bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/check.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/json_output.hpp"

namespace millrace {
namespace {

double speedup(const Series& ours, const Series& peer) { return median(peer.wall_ms) / median(ours.wall_ms); }

std::string text_row(std::string_view name, const Series& series, bool with_memory) {
    std::string row = fmt::format("{:<10}{:>11.1f}{:>10.1f}{:>10.1f}", name, median(series.wall_ms),
                                  std::ranges::min(series.wall_ms), std::ranges::max(series.wall_ms));
    if (!series.cpu_ms.empty()) row += fmt::format("{:>10.1f}", median(series.cpu_ms));
    if (with_memory)
        row += fmt::format("{:>13}", series.peak_pss_bytes ? format_bytes(*series.peak_pss_bytes) : "unread");
    return row + '\n';
}

boost::json::object json_of(const Series& series, bool with_memory, const Series* peer) {
    boost::json::object object = times_to_json(series.wall_ms);
    if (!series.cpu_ms.empty()) object["cpu_ms"] = median(series.cpu_ms);
    if (with_memory) object["peak_pss_bytes"] = or_null(series.peak_pss_bytes);
    if (peer != nullptr) object["speedup"] = speedup(series, *peer);
    return object;
}

}  // namespace

double median(std::vector<double> values) {
    MILLRACE_CHECK(!values.empty());
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

boost::json::object times_to_json(const std::vector<double>& runs_ms) {
    return {{"median_ms", median(runs_ms)},
            {"min_ms", std::ranges::min(runs_ms)},
            {"max_ms", std::ranges::max(runs_ms)},
            {"runs_ms", array_of(runs_ms)}};
}

std::string BenchReport::to_text() const {
    const KeyHeader& key = workload.header;
    std::string text = fmt::format("circuit   {}: {}, {} wires, a domain of {}, a key of {}\n", workload.name,
                                   curve_name(key.curve), key.wires, key.domain_size, format_bytes(key.file_bytes));
    text += fmt::format("host      {}; threads: {}\ndevice    {}\n", processor, threads, printable(device));
    if (peer) text += fmt::format("peer      {}\n", printable(peer_path));
    text += fmt::format("runs      {} each, after a warm-up; all {} proofs verify\n\n", prove.wall_ms.size(),
                        proofs_verified);

    text += fmt::format("{:<10}{:>11}{:>10}{:>10}{:>10}{}\n", "", "median ms", "min ms", "max ms", "CPU ms",
                        memory_wanted ? "     peak PSS" : "");
    text += text_row("prove", prove, memory_wanted);
    if (resident) text += text_row("resident", *resident, false);
    if (peer) text += text_row("peer", *peer, memory_wanted);
    if (memory_wanted && (!prove.peak_pss_bytes || (peer && !peer->peak_pss_bytes))) {
        text += "PSS cannot be read from a process that is not dumpable (except by root), or that ends at once.\n";
    }

    if (peer) text += fmt::format("\nprove is {:.2f} times as fast as the peer\n", speedup(prove, *peer));
    if (peer && resident)
        text += fmt::format("resident is {:.2f} times as fast as the peer\n", speedup(*resident, *peer));

    text += "\nphases of prove, median ms (they may overlap)\n";
    for (const PhaseSeries& phase : phases) {
        text += fmt::format("  {:<24}{:>9.1f}\n", printable(phase.name), median(phase.ms));
    }
    return text;
}

std::string BenchReport::to_json() const {
    const KeyHeader& key = workload.header;
    const Series* rival = peer ? &*peer : nullptr;
    boost::json::object report{{"circuit", workload.name},
                               {"curve", curve_name(key.curve)},
                               {"wires", key.wires},
                               {"domain_size", key.domain_size},
                               {"key_bytes", key.file_bytes},
                               {"processor", processor},
                               {"threads", threads},
                               {"device", device},
                               {"proofs_verified", proofs_verified},
                               {"prove", json_of(prove, memory_wanted, rival)}};
    if (resident) report["resident"] = json_of(*resident, false, rival);
    if (peer) report["peer"] = json_of(*peer, memory_wanted, nullptr);
    report["phases"] = array_of(phases, [](const PhaseSeries& phase) {
        return boost::json::object{{"name", phase.name}, {"median_ms", median(phase.ms)}};
    });
    return json_line(std::move(report));
}

}  // namespace millrace
