#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "cli/timeline/wording.hpp"
#include "common/formats/json_output.hpp"

namespace millrace::timeline {
namespace {

double mean_ms(const Tally& tally) {
    return tally.count == 0 ? 0 : static_cast<double>(tally.total_ms) / static_cast<double>(tally.count);
}

boost::json::object tally_json(const Tally& tally) { return {{"count", tally.count}, {"total_ms", tally.total_ms}}; }

boost::json::object gaps_json(const GapFigures& gaps) {
    boost::json::object causes;
    for (std::size_t cause = 0; cause < gaps.causes.size(); ++cause)
        causes[cause_names[cause]] = tally_json(gaps.causes[cause]);
    return {{"count", gaps.all.count},
            {"mean_ms", mean_ms(gaps.all)},
            {"min_ms", gaps.min_ms},
            {"max_ms", gaps.max_ms},
            {"buckets", array_of(gaps.buckets)},
            {"within_proof", tally_json(gaps.within_proof)},
            {"between_proofs", tally_json(gaps.between_proofs)},
            {"causes", std::move(causes)}};
}

boost::json::object figures_json(const Log& log, const Figures& figures) {
    const auto phase_json = [&](const Spread& phase) {
        return boost::json::object{{"name", phase_name(log, phase.stage, phase.label)},
                                   {"count", phase.tally.count},
                                   {"min_ms", phase.min_ms},
                                   {"median_ms", phase.median_ms},
                                   {"mean_ms", mean_ms(phase.tally)},
                                   {"p95_ms", phase.p95_ms},
                                   {"max_ms", phase.max_ms}};
    };
    const auto& kernel_ms = figures.kernel_ms;
    return {{"partitions", figures.partitions},
            {"busy_ms", figures.busy_ms},
            {"gap_ms", figures.gaps.all.total_ms},
            {"span_ms", figures.span_ms},
            {"utilization", figures.share_of_span(figures.busy_ms)},
            {"kernel_ms", or_null(kernel_ms)},
            {"kernel_utilization", value_if(kernel_ms.has_value(), figures.share_of_span(kernel_ms.value_or(0)))},
            {"proofs", figures.proofs},
            {"seconds_per_proof", figures.seconds_per_proof(figures.span_ms)},
            {"ceiling_seconds_per_proof", figures.seconds_per_proof(figures.busy_ms)},
            {"gaps", gaps_json(figures.gaps)},
            {"phases", array_of(figures.phases, phase_json)}};
}

}  // namespace

boost::json::object report_to_json(const Analysis& analysis) {
    const Log& log = analysis.log;
    const auto of_device = [&](const Device& device) {
        boost::json::object object = figures_json(log, device.figures);
        object["device"] = value_if(device.name != 0, device_name(log, device.name));
        return object;
    };
    const Verdict verdict = judge(analysis);
    boost::json::object report = figures_json(log, analysis.total);
    report.insert({{"devices", array_of(analysis.devices, of_device)},
                   {"restarts", log.runs.empty() ? 0 : log.runs.size() - 1},
                   {"failed_jobs", analysis.failed_jobs()},
                   {"missing_starts", analysis.spans.without_start.size()},
                   {"missing_ends", analysis.spans.without_end.size()},
                   {"repeated_lines", analysis.spans.repeated_lines},
                   {"malformed_lines", log.malformed_lines},
                   {"unknown_events", log.unknown_events},
                   {"bottleneck", verdict.bottleneck},
                   {"advice", verdict.advice}});
    return report;
}

std::string json_report(const Analysis& analysis) { return json_line(report_to_json(analysis)); }

}  // namespace millrace::timeline
