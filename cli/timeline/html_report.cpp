#include <map>

#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "cli/timeline/wording.hpp"
#include "common/formats/json_output.hpp"
#include "waterfall_page.hpp"

namespace millrace::timeline {
namespace {

boost::json::array periods_json(const Periods& periods) {
    return array_of(periods.list(), [](const Period& period) {
        return boost::json::array{period.begin_ms, period.end_ms};
    });
}

boost::json::object device_json(const Log& log, const Device& device) {
    const auto gap_json = [](const Gap& gap) {
        return boost::json::array{gap.period.begin_ms, gap.period.end_ms, static_cast<int>(gap.cause()),
                                  array_of(gap.ms_by_cause)};
    };
    return {{"name", device_name(log, device.name)},
            {"busy", periods_json(device.busy)},
            {"kernels", periods_json(device.kernels)},
            {"gaps", array_of(device.gaps, gap_json)}};
}

/// `rows`: a name, a device, spans, a circuit and a mark for each partition or key load.
/// A span is its ends and an index into `phases`.
void add_rows(boost::json::object& data, const Analysis& analysis) {
    const Log& log = analysis.log;
    std::map<std::pair<Stage, Word>, std::size_t> numbers;
    boost::json::array phases, rows, spans;
    std::string device;
    const std::vector<Span>& all = analysis.spans.complete;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const Span& span = all[i];
        if (span.stage <= Stage::host || span.stage == Stage::key_load) {
            const auto [number, is_new] = numbers.try_emplace({span.stage, span.label}, phases.size());
            if (is_new)
                phases.push_back(boost::json::array{name_of(span.stage), phase_name(log, span.stage, span.label)});
            spans.push_back({span.period.begin_ms, span.period.end_ms, number->second});
            if (span.device != 0) device = device_name(log, span.device);
        }
        const bool stands_alone = span.stage == Stage::key_load && log.tasks[span.task].partition == 0;
        if (spans.empty() || (!stands_alone && i + 1 < all.size() && all[i + 1].task == span.task)) continue;
        const Task& task = log.tasks[span.task];
        const JobFacts& job = analysis.jobs[task.job];
        const std::string& attempt = log.words[task.attempt];
        const std::string key = span.circuit != 0 ? log.circuit_name(span.circuit) : "circuit " + log.words[span.label];
        rows.push_back({stands_alone ? "key of " + shown(key) : task_name(log, span.task), device, spans,
                        shown(log.circuit_name(job.circuit)),
                        job.has_failed                      ? "failed"
                        : attempt.empty() || attempt == "0" ? ""
                                                            : "retry"});
        spans.clear();
        device.clear();
    }
    data["phases"] = std::move(phases);
    data["rows"] = std::move(rows);
}

}  // namespace

std::string html_report(const Analysis& analysis, const std::string& title) {
    const Log& log = analysis.log;
    const auto run_json = [](const Log::Run& run) {
        return boost::json::array{run.begin_ms, run.end_ms, run.clock_ms};
    };
    boost::json::object data{
        {"title", shown(title)},
        {"report", report_to_json(analysis)},
        {"finding", judge(analysis).finding},
        {"notes", array_of(caveats(analysis))},
        {"text", text_report(analysis)},
        {"runs", array_of(log.runs, run_json)},
        {"devices", array_of(analysis.devices, [&](const Device& device) { return device_json(log, device); })}};
    add_rows(data, analysis);

    constexpr std::string_view place = "DATA_GOES_HERE";
    const std::size_t at = waterfall_page.find(place);
    std::string page(waterfall_page.substr(0, at));
    // With no "<", nothing in the data can end its script element.
    for (const char character : json_line(std::move(data))) {
        if (character == '<') {
            page += "\\u003c";
        } else {
            page += character;
        }
    }
    return page.append(waterfall_page.substr(at + place.size()));
}

}  // namespace millrace::timeline
