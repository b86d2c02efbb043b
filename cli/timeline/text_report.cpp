#include <fmt/format.h>

#include <cmath>
#include <sstream>
#include <utility>

#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "cli/timeline/wording.hpp"

namespace millrace::timeline {
namespace {

std::string labelled(std::string_view label, const std::string& text) {
    return fmt::format("  {:<19}{}\n", label, text);
}

std::string mean_text(const Tally& tally) {
    const double ms = static_cast<double>(tally.total_ms) / static_cast<double>(tally.count);
    return ms < 10 ? fmt::format("{:.1f} ms", ms) : duration_text((tally.total_ms + tally.count / 2) / tally.count);
}

std::string gap_tally_text(const Tally& tally) {
    return tally.count == 0
               ? "none"
               : fmt::format("{}, {} in all, mean {}", tally.count, duration_text(tally.total_ms), mean_text(tally));
}

std::string gaps_text(const Figures& figures) {
    const GapFigures& gaps = figures.gaps;
    if (gaps.all.count == 0) return labelled("Gaps", "none");
    std::string text = labelled("Gaps", fmt::format("{}, from {} to {}", gap_tally_text(gaps.all),
                                                    duration_text(gaps.min_ms), duration_text(gaps.max_ms)));
    text += labelled("  within a proof", gap_tally_text(gaps.within_proof));
    text += labelled("  between proofs", gap_tally_text(gaps.between_proofs));
    text += fmt::format("\n  {:<17}{:>8}\n", "Gap length", "gaps");
    for (std::size_t i = 0; i < gaps.buckets.size(); ++i) {
        const std::string range = i + 1 < gaps.buckets.size()
                                      ? fmt::format("{} to {} ms", bucket_edges_ms[i], bucket_edges_ms[i + 1] - 1)
                                      : fmt::format("{} ms or more", bucket_edges_ms[i]);
        const std::string bar((gaps.buckets[i] * 40 + gaps.all.count - 1) / gaps.all.count, '#');
        text += fmt::format("  {:<17}{:>8}{}{}\n", range, gaps.buckets[i], bar.empty() ? "" : "  ", bar);
    }
    text += fmt::format("\n  {:<17}{:>8}{:>11}{:>11}\n", "Cause", "gaps", "idle", "of span");
    for (std::size_t cause = 0; cause < gaps.causes.size(); ++cause) {
        const Tally& tally = gaps.causes[cause];
        if (static_cast<Cause>(cause) == Cause::unknown && tally.total_ms == 0) continue;
        text += fmt::format("  {:<17}{:>8}{:>11}{:>11}\n", spaced(cause_names[cause]), tally.count,
                            duration_text(tally.total_ms), percent_text(figures.share_of_span(tally.total_ms)));
    }
    return text;
}

std::string phases_text(const Log& log, const Figures& figures) {
    if (figures.phases.empty()) return {};
    constexpr std::string_view row = "  {:<17}{:>8}{:>11}{:>11}{:>11}{:>11}{:>11}\n";
    std::string text = "\n" + fmt::format(row, "Phase", "count", "min", "median", "mean", "95%", "max");
    for (const Spread& phase : figures.phases) {
        text += fmt::format(row, phase_name(log, phase.stage, phase.label), phase.tally.count,
                            duration_text(phase.min_ms), duration_text(phase.median_ms), mean_text(phase.tally),
                            duration_text(phase.p95_ms), duration_text(phase.max_ms));
    }
    return text;
}

std::string figures_text(const Log& log, const std::string& heading, const Figures& figures) {
    const auto seconds = [&](Millis ms) {
        const double value = figures.seconds_per_proof(ms);
        return fmt::format("{:.{}f}", value, value < 10 ? 3 : 1);
    };
    std::string text = heading + "\n";
    text +=
        labelled("Partitions", fmt::format("{}, in {:g} {}", figures.partitions, std::round(figures.proofs * 10) / 10,
                                           std::round(figures.proofs * 10) == 10 ? "proof" : "proofs"));
    text += labelled("Busy", fmt::format("{} of {}", duration_text(figures.busy_ms), duration_text(figures.span_ms)));
    text += labelled(
        "Utilisation",
        fmt::format("{} by the worker's clock, {} by kernel time", percent_text(figures.share_of_span(figures.busy_ms)),
                    figures.kernel_ms ? percent_text(figures.share_of_span(*figures.kernel_ms)) : "unknown"));
    if (figures.kernel_ms) {
        text += labelled("Busy, no kernel",
                         fmt::format("{} in uploads, {} on the host", duration_text(figures.upload_stall_ms),
                                     duration_text(figures.busy_ms - *figures.kernel_ms - figures.upload_stall_ms)));
    }
    text += labelled(
        "Seconds per proof",
        fmt::format("{}; the ceiling is {} with no gaps{}", seconds(figures.span_ms), seconds(figures.busy_ms),
                    figures.kernel_ms ? fmt::format(", {} with kernels alone", seconds(*figures.kernel_ms)) : ""));
    return text + gaps_text(figures) + phases_text(log, figures) + "\n";
}

std::string wrapped(const std::string& paragraph) {
    constexpr std::size_t columns = 80;
    std::istringstream words(paragraph);
    std::string text, line;
    for (std::string word; words >> word; line += (line.empty() ? "" : " ") + word) {
        if (line.size() + 1 + word.size() > columns) text += std::exchange(line, " ") + "\n";
    }
    return text + line + "\n";
}

}  // namespace

std::string text_report(const Analysis& analysis) {
    const Log& log = analysis.log;
    std::string text;
    if (analysis.devices.size() == 1) {
        const Word name = analysis.devices.front().name;
        text += figures_text(log, name == 0 ? "One device (the log names none)" : "Device " + device_name(log, name),
                             analysis.total);
    } else if (!analysis.devices.empty()) {
        for (const Device& device : analysis.devices)
            text += figures_text(log, "Device " + device_name(log, device.name), device.figures);
        text += figures_text(log, fmt::format("All {} devices", analysis.devices.size()), analysis.total);
    }
    const std::vector<std::string> notes = caveats(analysis);
    for (const std::string& note : notes) text += "Note: " + note + "\n";
    if (!notes.empty()) text += "\n";
    const Verdict verdict = judge(analysis);
    return text + wrapped(fmt::format("Bottleneck: {}. {}", spaced(verdict.bottleneck), verdict.finding)) +
           wrapped("What to change: " + verdict.advice);
}

}  // namespace millrace::timeline
