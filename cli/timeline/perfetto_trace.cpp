#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>

#include "cli/timeline/report.hpp"
#include "cli/timeline/wording.hpp"
#include "common/formats/json_output.hpp"

namespace millrace::timeline {
namespace {

/// A process for the host and one for each device. Slices on a thread may not overlap, so a track has as many as it
/// needs.
class Trace {
public:
    void add_process(std::size_t process, const std::string& name) { add_name("process_name", process, 0, name); }

    /// In order of beginning within a track.
    void add_slice(std::size_t process, std::string_view track, Period period, const std::string& name,
                   boost::json::object arguments) {
        Lanes& lanes = tracks_[{process, track}];
        if (lanes.empty() || lanes.top().first > period.begin_ms) {
            add_name("thread_name", process, ++threads_, spaced(track));
            lanes.emplace(0, threads_);
        }
        const std::size_t thread = lanes.top().second;
        lanes.pop();
        lanes.emplace(period.end_ms, thread);
        add({{"ph", "X"},
             {"pid", process},
             {"tid", thread},
             {"ts", period.begin_ms * 1000},
             {"dur", period.length_ms() * 1000},
             {"cat", track},
             {"name", name},
             {"args", std::move(arguments)}});
    }

    std::string finish() { return std::move(text_) + "]}\n"; }

private:
    /// The time at which a lane is free again, and its thread.
    using Lane = std::pair<Millis, std::size_t>;
    using Lanes = std::priority_queue<Lane, std::vector<Lane>, std::greater<>>;

    /// Each event is written at once, since a tree of a long log's events would take several times their text.
    void add(const boost::json::value& event) {
        text_.append(text_.ends_with('[') ? "" : ",").append(json_line(event));
    }

    void add_name(std::string_view kind, std::size_t process, std::size_t thread, const std::string& name) {
        add({{"ph", "M"},
             {"pid", process},
             {"tid", thread},
             {"name", kind},
             {"args", boost::json::object{{"name", name}}}});
    }

    std::string text_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
    std::map<std::pair<std::size_t, std::string_view>, Lanes> tracks_;
    /// Above every process's number, which a thread would otherwise be taken for.
    std::size_t threads_ = 1'000'000;
};

}  // namespace

std::string perfetto_trace(const Analysis& analysis) {
    constexpr std::size_t host_process = 1;
    const Log& log = analysis.log;
    Trace trace;
    trace.add_process(host_process, "Host");
    std::map<Word, std::size_t> processes;
    for (const Device& device : analysis.devices) {
        const std::size_t process = host_process + 1 + processes.size();
        processes[device.name] = process;
        trace.add_process(process, "Device " + device_name(log, device.name));
        for (const Gap& gap : device.gaps) {
            boost::json::object arguments{{"within_proof", gap.within_proof}};
            for (std::size_t cause = 0; cause < cause_names.size(); ++cause) {
                if (gap.ms_by_cause[cause] > 0)
                    arguments[fmt::format("{}_ms", cause_names[cause])] = gap.ms_by_cause[cause];
            }
            trace.add_slice(process, "gaps", gap.period, "idle: " + spaced(name_of(gap.cause())), std::move(arguments));
        }
    }

    std::vector<Span> spans = analysis.spans.complete;
    std::stable_sort(spans.begin(), spans.end(),
                     [](const Span& left, const Span& right) { return left.period.begin_ms < right.period.begin_ms; });
    for (const Span& span : spans) {
        const bool on_device =
            (span.stage >= Stage::pickup && span.stage <= Stage::host) || span.stage == Stage::key_load;
        const auto process = on_device ? processes.find(span.device) : processes.end();
        const bool by_phase = span.stage == Stage::kernel || span.stage == Stage::host ||
                              span.stage == Stage::key_load || span.stage == Stage::memory_wait;
        const std::string task = task_name(log, span.task);
        trace.add_slice(process == processes.end() ? host_process : process->second, name_of(span.stage), span.period,
                        by_phase ? phase_name(log, span.stage, span.label) : task, {{"task", task}});
    }
    return trace.finish();
}

}  // namespace millrace::timeline
