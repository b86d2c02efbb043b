#include <fmt/format.h>

#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "cli/timeline/wording.hpp"
#include "common/formats/json.hpp"

namespace millrace::timeline {
namespace {

double mean_ms(const Tally& tally) {
    return tally.count == 0 ? 0 : static_cast<double>(tally.total_ms) / static_cast<double>(tally.count);
}

std::string tally_json(const Tally& tally) {
    return fmt::format(R"({{"count":{},"total_ms":{}}})", tally.count, tally.total_ms);
}

std::string gaps_json(const GapFigures& gaps) {
    std::vector<std::string> causes;
    for (std::size_t cause = 0; cause < gaps.causes.size(); ++cause) {
        causes.push_back(fmt::format(R"("{}":{})", cause_names[cause], tally_json(gaps.causes[cause])));
    }
    return fmt::format(R"({{"count":{},"mean_ms":{:.1f},"min_ms":{},"max_ms":{},"buckets":[{}],)"
                       R"("within_proof":{},"between_proofs":{},"causes":{{{}}}}})",
                       gaps.all.count, mean_ms(gaps.all), gaps.min_ms, gaps.max_ms, fmt::join(gaps.buckets, ","),
                       tally_json(gaps.within_proof), tally_json(gaps.between_proofs), fmt::join(causes, ","));
}

/// Without braces.
std::string figures_json(const Log& log, const Figures& figures) {
    std::vector<std::string> phases;
    for (const Spread& phase : figures.phases) {
        phases.push_back(fmt::format(
            R"({{"name":{},"count":{},"min_ms":{},"median_ms":{},"mean_ms":{:.1f},"p95_ms":{},"max_ms":{}}})",
            json_quoted(phase_name(log, phase.stage, phase.label)), phase.tally.count, phase.min_ms, phase.median_ms,
            mean_ms(phase.tally), phase.p95_ms, phase.max_ms));
    }
    const auto& kernel_ms = figures.kernel_ms;
    return fmt::format(R"("partitions":{},"busy_ms":{},"gap_ms":{},"span_ms":{},"utilization":{:.4f},"kernel_ms":{},)"
                       R"("kernel_utilization":{},"proofs":{:.3f},"seconds_per_proof":{:.4f},)"
                       R"("ceiling_seconds_per_proof":{:.4f},"gaps":{},"phases":[{}])",
                       figures.partitions, figures.busy_ms, figures.gaps.all.total_ms, figures.span_ms,
                       figures.share_of_span(figures.busy_ms), kernel_ms ? std::to_string(*kernel_ms) : "null",
                       kernel_ms ? fmt::format("{:.4f}", figures.share_of_span(*kernel_ms)) : "null", figures.proofs,
                       figures.seconds_per_proof(figures.span_ms), figures.seconds_per_proof(figures.busy_ms),
                       gaps_json(figures.gaps), fmt::join(phases, ","));
}

}  // namespace

std::string json_report(const Analysis& analysis) {
    const Log& log = analysis.log;
    std::vector<std::string> devices;
    for (const Device& device : analysis.devices) {
        devices.push_back(fmt::format(R"({{"device":{},{}}})",
                                      device.name == 0 ? "null" : json_quoted(device_name(log, device.name)),
                                      figures_json(log, device.figures)));
    }
    const Verdict verdict = judge(analysis);
    return fmt::format(R"({{{},"devices":[{}],"restarts":{},"missing_starts":{},"missing_ends":{},"repeated_lines":{},)"
                       R"("malformed_lines":{},"unknown_events":{},"bottleneck":"{}","advice":{}}})"
                       "\n",
                       figures_json(log, analysis.total), fmt::join(devices, ","),
                       log.runs.empty() ? 0 : log.runs.size() - 1, analysis.spans.without_start.size(),
                       analysis.spans.without_end.size(), analysis.spans.repeated_lines, log.malformed_lines,
                       log.unknown_events, verdict.bottleneck, json_quoted(verdict.advice));
}

}  // namespace millrace::timeline
