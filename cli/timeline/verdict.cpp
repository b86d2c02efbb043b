#include "cli/timeline/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/timeline/wording.hpp"

namespace millrace::timeline {
namespace {

constexpr double fed_share = 0.98;

bool is_millraces(const Log& log) {
    return std::any_of(log.events.begin(), log.events.end(),
                       [](const Event& event) { return event.kind > EventKind::gpu_end; });
}

/// Short syntheses vary too much by themselves to tell.
bool slows_when_crowded(const Crowding& crowding) {
    return crowding.crowded.running > crowding.quiet.running && crowding.quiet.median_ms >= 20 &&
           2 * crowding.crowded.median_ms >= 3 * crowding.quiet.median_ms;
}

std::string synthesis_advice(const Analysis& analysis) {
    const bool ours = is_millraces(analysis.log);
    const std::string_view how = ours ? " Set `synthesis_slots` and `synth_workers` to auto, or raise them; if the "
                                        "cores are already full, add cores."
                                      : " Raise the number of synthesis workers, as far as cores and memory allow.";
    if (!analysis.crowding) return std::string(how.substr(1));
    const Crowding& crowding = *analysis.crowding;
    if (slows_when_crowded(crowding)) {
        return fmt::format(
            "Synthesis took {} with {} running and {} with {}. Unless the circuits differ, cores or memory bandwidth "
            "are used up: run fewer at once{}, or add memory channels or hosts.",
            duration_text(crowding.quiet.median_ms), crowding.quiet.running, duration_text(crowding.crowded.median_ms),
            crowding.crowded.running, ours ? " (`synthesis_slots`)" : "");
    }
    return fmt::format("Keeping up takes {} running at all times, and some to spare; on average {:.1f} ran.{}",
                       crowding.needed == 1 ? "1 synthesis" : fmt::format("{} syntheses", crowding.needed),
                       crowding.mean_running, how);
}

std::string advice_for(Cause cause, const Analysis& analysis) {
    const GapFigures& gaps = analysis.total.gaps;
    switch (cause) {
        case Cause::no_jobs:
            return "Submit jobs sooner, so that the next is queued before the last one ends.";
        case Cause::synthesis:
            return synthesis_advice(analysis);
        case Cause::memory:
            return 2 * gaps.contention_ms > gaps.causes[static_cast<std::size_t>(cause)].total_ms
                       ? "Synthesis was held back because it slowed itself or the uploads. Keep `vectors: packed`, "
                         "move other work off the host, and run `millrace doctor` to measure its memory bandwidth."
                       : "The budget had no room for the next partition. Raise `memory_budget`, or remove circuits "
                         "that are not in use.";
        case Cause::upload:
            if (!is_millraces(analysis.log)) {
                return "Partitions were ready before a worker started them. Run a second GPU worker on each device, so "
                       "that one's hand-over overlaps the other's work.";
            }
            return 2 * gaps.handover_ms >
                           gaps.causes[static_cast<std::size_t>(cause)].total_ms + analysis.total.upload_stall_ms
                       ? "Partitions were ready, but the coordinator or the worker was slow to pass them on. Move "
                         "other work off the host's cores, or prove larger partitions."
                       : "Keep `vectors: packed`, `pin_segments: true` and `placement: true`, and run `millrace "
                         "doctor` to check the host.";
        case Cause::key_load:
            return "Add circuits before their jobs come, submit each circuit's jobs together, or use a device that "
                   "holds all the keys at once.";
        case Cause::unknown:
            break;
    }
    if (is_millraces(analysis.log) && !analysis.spans.without_end.empty())
        return "Workers were lost with partitions in hand. `millrace status` lists their deaths.";
    return "The log lacks the lines that would explain these gaps. Give it whole, with the synthesis events of every "
           "process.";
}

}  // namespace

Verdict judge(const Analysis& analysis) {
    const Figures& total = analysis.total;
    if (total.partitions == 0)
        return {"none", "No partition has both a GPU_START and a GPU_END.", "Run some jobs first."};
    if (total.span_ms == 0)
        return {"none", "The partitions took under a millisecond.", "Run more jobs, or larger ones."};
    const Millis worked_ms = total.kernel_ms.value_or(total.busy_ms);
    if (total.share_of_span(worked_ms) >= fed_share) {
        return {"device",
                fmt::format("The devices were {} for {} of the span.", total.kernel_ms ? "in kernels" : "busy",
                            percent_text(total.share_of_span(worked_ms))),
                total.kernel_ms ? "The host keeps up. Only more or faster devices would help."
                                : "The workers never lack a partition. This log has no kernel times, so profile a "
                                  "worker before you add devices: its clock counts uploads and CPU work too."};
    }

    ByCause<Millis> lost_ms{};
    for (std::size_t cause = 0; cause < lost_ms.size(); ++cause) lost_ms[cause] = total.gaps.causes[cause].total_ms;
    const Millis stalled_ms = total.kernel_ms ? total.upload_stall_ms : 0;
    lost_ms[static_cast<std::size_t>(Cause::upload)] += stalled_ms;
    const Millis host_ms = total.busy_ms - worked_ms - stalled_ms;
    const auto worst = std::max_element(lost_ms.begin(), lost_ms.end());
    const auto finding = [&](Millis ms) {
        return fmt::format("It cost the devices {}, {} of the span.", duration_text(ms),
                           percent_text(total.share_of_span(ms)));
    };
    if (host_ms > *worst) {
        return {"host", finding(host_ms),
                "Partitions held a device while their worker ran on the host. Keep cores free for it (`placement: "
                "true`), and move other work off the host."};
    }
    const auto cause = static_cast<Cause>(worst - lost_ms.begin());
    Verdict verdict{std::string(name_of(cause)), finding(*worst), advice_for(cause, analysis)};
    // Long hours without jobs would hide what slows the jobs that there are.
    const auto next = std::max_element(lost_ms.begin() + 1, lost_ms.end());
    if (cause == Cause::no_jobs &&
        static_cast<double>(*next) > (1 - fed_share) * static_cast<double>(total.span_ms - *worst)) {
        const auto second = static_cast<Cause>(next - lost_ms.begin());
        verdict.advice += fmt::format(" While jobs waited, {} cost {}. {}", spaced(name_of(second)),
                                      duration_text(*next), advice_for(second, analysis));
    }
    return verdict;
}

std::vector<std::string> caveats(const Analysis& analysis) {
    std::vector<std::string> lines;
    const auto note = [&](std::uint64_t count, std::string_view noun, std::string_view rest) {
        if (count > 0) lines.push_back(fmt::format("{}{}.", counted(count, noun), rest));
    };
    const auto note_singles = [&](const std::vector<Span>& singles, std::string_view noun, std::string_view partner) {
        std::map<Stage, std::uint64_t> counts;
        for (const Span& span : singles) ++counts[span.stage];
        for (const auto& [stage, count] : counts)
            note(count, fmt::format("{} {}", spaced(name_of(stage)), noun),
                 fmt::format(" with no {}, left out", partner));
    };
    const Log& log = analysis.log;
    note(log.runs.empty() ? 0 : log.runs.size() - 1, "restart", "; the time between runs is left out");
    note(analysis.failed_jobs(), "failed or cancelled job", ", not counted among the proofs");
    note_singles(analysis.spans.without_end, "start", "end");
    note_singles(analysis.spans.without_start, "end", "start");
    note(analysis.spans.repeated_lines, "repeated line", ", left out");
    note(log.malformed_lines, "malformed TIMELINE line", ", left out");
    note(log.unknown_events, "unknown event", ", left out");
    return lines;
}

}  // namespace millrace::timeline
