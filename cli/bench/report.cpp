#include "cli/bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/algebra/check.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/json.hpp"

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

std::string json_of(const Series& series, bool with_memory, const Series* peer) {
    std::string members = fmt::format(R"("median_ms": {:.3f}, "min_ms": {:.3f}, "max_ms": {:.3f}, "runs_ms": [{:.3f}])",
                                      median(series.wall_ms), std::ranges::min(series.wall_ms),
                                      std::ranges::max(series.wall_ms), fmt::join(series.wall_ms, ", "));
    if (!series.cpu_ms.empty()) members += fmt::format(R"(, "cpu_ms": {:.3f})", median(series.cpu_ms));
    if (with_memory) {
        members +=
            R"(, "peak_pss_bytes": )" + (series.peak_pss_bytes ? std::to_string(*series.peak_pss_bytes) : "null");
    }
    if (peer != nullptr) members += fmt::format(R"(, "speedup": {:.3f})", speedup(series, *peer));
    return '{' + members + '}';
}

}  // namespace

double median(std::vector<double> values) {
    MILLRACE_CHECK(!values.empty());
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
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
    std::vector<std::string> phase_objects;
    phase_objects.reserve(phases.size());
    for (const PhaseSeries& phase : phases) {
        phase_objects.push_back(
            fmt::format(R"({{"name": {}, "median_ms": {:.3f}}})", json_quoted(phase.name), median(phase.ms)));
    }

    std::vector<std::string> members;
    const auto add = [&](std::string_view name, const auto& value) {
        members.push_back(fmt::format("\"{}\": {}", name, value));
    };
    add("circuit", json_quoted(workload.name));
    add("curve", json_quoted(curve_name(key.curve)));
    add("wires", key.wires);
    add("domain_size", key.domain_size);
    add("key_bytes", key.file_bytes);
    add("processor", json_quoted(processor));
    add("threads", threads);
    add("device", json_quoted(device));
    add("proofs_verified", proofs_verified);
    add("prove", json_of(prove, memory_wanted, rival));
    if (resident) add("resident", json_of(*resident, false, rival));
    if (peer) add("peer", json_of(*peer, memory_wanted, nullptr));
    add("phases", fmt::format("[{}]", fmt::join(phase_objects, ", ")));
    return fmt::format("{{\n  {}\n}}\n", fmt::join(members, ",\n  "));
}

}  // namespace millrace
