#include <fmt/format.h>

#include <map>

#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "cli/timeline/wording.hpp"
#include "common/formats/json.hpp"
#include "waterfall_page.hpp"

namespace millrace::timeline {
namespace {

/// A JSON array of what `item` makes of each element.
template <class Items, class Item>
std::string array_of(const Items& items, const Item& item) {
    std::string text = "[";
    for (const auto& each : items) text.append(text.size() > 1 ? "," : "").append(item(each));
    return text + "]";
}

std::string periods_json(const Periods& periods) {
    return array_of(periods.list(),
                    [](const Period& period) { return fmt::format("[{},{}]", period.begin_ms, period.end_ms); });
}

std::string device_json(const Log& log, const Device& device) {
    return fmt::format(R"({{"name":{},"busy":{},"kernels":{},"gaps":{}}})", json_quoted(device_name(log, device.name)),
                       periods_json(device.busy), periods_json(device.kernels),
                       array_of(device.gaps, [](const Gap& gap) {
                           return fmt::format("[{},{},{},[{}]]", gap.period.begin_ms, gap.period.end_ms,
                                              static_cast<int>(gap.cause()), fmt::join(gap.ms_by_cause, ","));
                       }));
}

/// `rows`: a name, a device and spans for each partition or key load. A span is its ends and an index into `phases`.
std::string rows_json(const Analysis& analysis) {
    const Log& log = analysis.log;
    std::map<std::pair<Stage, Word>, std::size_t> numbers;
    std::vector<std::string> phases, rows, spans;
    std::string device;
    const std::vector<Span>& all = analysis.spans.complete;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const Span& span = all[i];
        if (span.stage <= Stage::host || span.stage == Stage::key_load) {
            const auto [number, is_new] = numbers.try_emplace({span.stage, span.label}, phases.size());
            if (is_new)
                phases.push_back(fmt::format(R"(["{}",{}])", name_of(span.stage),
                                             json_quoted(phase_name(log, span.stage, span.label))));
            spans.push_back(fmt::format("[{},{},{}]", span.period.begin_ms, span.period.end_ms, number->second));
            if (span.device != 0) device = device_name(log, span.device);
        }
        const bool stands_alone = span.stage == Stage::key_load && log.tasks[span.task].partition == 0;
        if (spans.empty() || (!stands_alone && i + 1 < all.size() && all[i + 1].task == span.task)) continue;
        rows.push_back(
            fmt::format("[{},{},[{}]]",
                        json_quoted(stands_alone ? "key " + shown(log.words[span.label]) : task_name(log, span.task)),
                        json_quoted(device), fmt::join(spans, ",")));
        spans.clear();
        device.clear();
    }
    return fmt::format(R"("phases":[{}],"rows":[{}])", fmt::join(phases, ","), fmt::join(rows, ",\n"));
}

}  // namespace

std::string html_report(const Analysis& analysis, const std::string& title) {
    const Log& log = analysis.log;
    const std::string data = fmt::format(
        R"({{"title":{},"report":{},"finding":{},"notes":{},"text":{},"runs":{},"devices":{},{}}})",
        json_quoted(shown(title)), json_report(analysis), json_quoted(judge(analysis).finding),
        array_of(caveats(analysis), json_quoted), json_quoted(text_report(analysis)),
        array_of(log.runs,
                 [](const Log::Run& run) { return fmt::format("[{},{},{}]", run.begin_ms, run.end_ms, run.clock_ms); }),
        array_of(analysis.devices, [&](const Device& device) { return device_json(log, device); }),
        rows_json(analysis));

    constexpr std::string_view place = "DATA_GOES_HERE";
    const std::size_t at = waterfall_page.find(place);
    std::string page(waterfall_page.substr(0, at));
    // With no "<", nothing in the data can end its script element.
    for (const char character : data) {
        if (character == '<') {
            page += "\\u003c";
        } else {
            page += character;
        }
    }
    return page.append(waterfall_page.substr(at + place.size()));
}

}  // namespace millrace::timeline
