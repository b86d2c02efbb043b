#include "common/timeline/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

namespace millrace::timeline {
namespace {

void count_in(Tally& tally, Millis ms) {
    ++tally.count;
    tally.total_ms += ms;
}

using PhaseTimes = std::map<std::pair<Stage, Word>, std::vector<Millis>>;

struct DeviceSpans {
    std::vector<const Span*> holds;
    std::vector<Period> kernels, uploads, key_loads;
    std::vector<Millis> lost_ms;
    PhaseTimes phases;
};

std::size_t run_at(const Log& log, Millis ms) {
    return std::partition_point(log.runs.begin(), log.runs.end(),
                                [&](const Log::Run& run) { return run.end_ms < ms; }) -
           log.runs.begin();
}

std::vector<Spread> spreads_of(PhaseTimes& phases) {
    std::vector<Spread> spreads;
    for (auto& [phase, times] : phases) {
        std::sort(times.begin(), times.end());
        Spread spread{.stage = phase.first,
                      .label = phase.second,
                      .min_ms = times.front(),
                      .median_ms = times[(times.size() - 1) / 2],
                      .p95_ms = times[(times.size() * 95 - 1) / 100],
                      .max_ms = times.back()};
        for (const Millis ms : times) count_in(spread.tally, ms);
        spreads.push_back(spread);
    }
    return spreads;
}

/// The pieces of an upload or of a kernel phase count as one. Stages before the device count for the one that they fed.
void add_phases(std::span<const Span> of_task, PhaseTimes& all, std::map<Word, DeviceSpans>& devices) {
    const auto hold =
        std::find_if(of_task.begin(), of_task.end(), [](const Span& span) { return span.stage == Stage::device; });
    const auto add = [&](const Span& span, Millis ms) {
        const std::pair phase(span.stage, span.stage == Stage::kernel || span.stage == Stage::host ? span.label : 0);
        all[phase].push_back(ms);
        if (span.stage == Stage::device || span.stage == Stage::key_load) {
            devices[span.device].phases[phase].push_back(ms);
        } else if (hold != of_task.end() && span.stage != Stage::job) {
            devices[hold->device].phases[phase].push_back(ms);
        }
    };
    std::map<std::pair<Stage, Word>, Span> pieced;
    for (const Span& span : of_task) {
        if (span.stage != Stage::upload && span.stage != Stage::kernel) {
            add(span, span.period.length_ms());
        } else if (const auto [sum, is_new] = pieced.try_emplace({span.stage, span.label}, span); !is_new) {
            sum->second.period.end_ms += span.period.length_ms();
        }
    }
    for (const auto& [phase, sum] : pieced) add(sum, sum.period.length_ms());
}

std::map<Word, DeviceSpans> sort_by_device(const Spans& spans, PhaseTimes& all_phases) {
    std::map<Word, DeviceSpans> devices;
    for (auto first = spans.complete.begin(); first != spans.complete.end();) {
        const auto last =
            std::find_if(first, spans.complete.end(), [&](const Span& span) { return span.task != first->task; });
        add_phases({first, last}, all_phases, devices);
        first = last;
    }
    for (const Span& span : spans.complete) {
        if (span.stage == Stage::device) devices[span.device].holds.push_back(&span);
        if (span.stage == Stage::kernel) devices[span.device].kernels.push_back(span.period);
        if (span.stage == Stage::upload) devices[span.device].uploads.push_back(span.period);
        if (span.stage == Stage::key_load) devices[span.device].key_loads.push_back(span.period);
    }
    for (const auto* singles : {&spans.without_start, &spans.without_end}) {
        for (const Span& span : *singles) {
            if (span.stage == Stage::device) devices[span.device].lost_ms.push_back(span.period.begin_ms);
        }
    }
    std::erase_if(devices, [](const auto& device) { return device.second.holds.empty(); });
    return devices;
}

std::vector<JobFacts> find_jobs(const Log& log, const Spans& spans) {
    std::vector<JobFacts> jobs(log.jobs.size());
    for (const Span& span : spans.complete)
        jobs[log.tasks[span.task].job].partitions += span.stage == Stage::device ? 1 : 0;
    for (const Event& event : log.events) {
        JobFacts& job = jobs[log.tasks[event.task].job];
        if (event.kind == EventKind::job_end) job.has_failed = event.number != 0;
        if (event.kind != EventKind::job_submit) continue;
        job.partitions = std::max(job.partitions, event.number);
        job.circuit = event.circuit;
    }
    return jobs;
}

std::vector<Gap> find_gaps(const Log& log, std::vector<const Span*>& holds) {
    std::sort(holds.begin(), holds.end(), [](const Span* left, const Span* right) {
        return std::tie(left->period.begin_ms, left->period.end_ms) <
               std::tie(right->period.begin_ms, right->period.end_ms);
    });
    std::vector<Gap> gaps;
    const Span* last = holds.front();
    for (const Span* hold : holds) {
        const Period idle{last->period.end_ms, hold->period.begin_ms};
        if (idle.length_ms() > 0 && run_at(log, idle.begin_ms) == run_at(log, idle.end_ms)) {
            gaps.push_back({.period = idle,
                            .next_task = hold->task,
                            .within_proof = log.tasks[hold->task].job == log.tasks[last->task].job});
        }
        if (hold->period.end_ms >= last->period.end_ms) last = hold;
    }
    return gaps;
}

Device analyse_device(const Log& log, DeviceSpans& own, const CauseFinder& causes, const std::vector<JobFacts>& jobs) {
    Device device{.name = own.holds.front()->device, .gaps = find_gaps(log, own.holds)};
    std::sort(own.lost_ms.begin(), own.lost_ms.end());
    const Periods uploads(std::move(own.uploads));
    causes.explain(device.gaps, Periods(std::move(own.key_loads)), uploads, own.lost_ms);

    Figures& figures = device.figures;
    std::vector<Period> held;
    for (const Span* hold : own.holds) {
        held.push_back(hold->period);
        if (const JobFacts& job = jobs[log.tasks[hold->task].job]; !job.has_failed)
            figures.proofs += 1.0 / job.partitions;
    }
    device.busy = Periods(std::move(held));
    for (const Gap& gap : device.gaps) figures.gaps.add(gap);
    figures.partitions = own.holds.size();
    figures.busy_ms = device.busy.total_ms();
    figures.elapsed_ms = figures.span_ms = figures.busy_ms + figures.gaps.all.total_ms;
    if (!own.kernels.empty()) {
        device.kernels = Periods(std::move(own.kernels)) & device.busy;
        figures.kernel_ms = device.kernels.total_ms();
        figures.upload_stall_ms = ((device.busy - device.kernels) & uploads).total_ms();
    }
    figures.phases = spreads_of(own.phases);
    return device;
}

void add_up(const Log& log, const std::vector<Device>& devices, Figures& total) {
    std::map<std::size_t, Period> by_run;
    if (!devices.empty()) total.kernel_ms = 0;
    for (const Device& device : devices) {
        const Figures& own = device.figures;
        total.partitions += own.partitions;
        total.busy_ms += own.busy_ms;
        total.span_ms += own.span_ms;
        total.proofs += own.proofs;
        total.upload_stall_ms += own.upload_stall_ms;
        total.kernel_ms =
            total.kernel_ms && own.kernel_ms ? std::optional(*total.kernel_ms + *own.kernel_ms) : std::nullopt;
        const auto reach = [&](const Period& period) {
            Period& run = by_run.try_emplace(run_at(log, period.begin_ms), period).first->second;
            run = {std::min(run.begin_ms, period.begin_ms), std::max(run.end_ms, period.end_ms)};
        };
        for (const Period& period : device.busy.list()) reach(period);
        for (const Gap& gap : device.gaps) {
            total.gaps.add(gap);
            reach(gap.period);
        }
    }
    for (const auto& [run, period] : by_run) total.elapsed_ms += period.length_ms();
}

std::optional<Crowding> find_crowding(const Analysis& analysis) {
    std::vector<Period> syntheses;
    std::vector<Millis> begins, ends;
    for (const Span& span : analysis.spans.complete) {
        if (span.stage != Stage::synthesis) continue;
        syntheses.push_back(span.period);
        begins.push_back(span.period.begin_ms);
        ends.push_back(std::max(span.period.end_ms, span.period.begin_ms + 1));
    }
    if (syntheses.empty()) return std::nullopt;
    std::sort(begins.begin(), begins.end());
    std::sort(ends.begin(), ends.end());
    const auto passed = [](const std::vector<Millis>& times, Millis ms) {
        return std::upper_bound(times.begin(), times.end(), ms) - times.begin();
    };
    std::vector<std::pair<std::uint64_t, Millis>> samples;
    double total_ms = 0;
    for (const Period& period : syntheses) {
        samples.emplace_back(passed(begins, period.begin_ms) - passed(ends, period.begin_ms), period.length_ms());
        total_ms += static_cast<double>(period.length_ms());
    }
    // Equal crowds stay in the log's order, so that a quarter is not picked by its times.
    std::stable_sort(samples.begin(), samples.end(),
                     [](const auto& left, const auto& right) { return left.first < right.first; });
    const auto level = [](std::span<const std::pair<std::uint64_t, Millis>> quarter) {
        std::vector<Millis> times;
        for (const auto& sample : quarter) times.push_back(sample.second);
        std::nth_element(times.begin(), times.begin() + times.size() / 2, times.end());
        return Crowding::Level{quarter[quarter.size() / 2].first, times[times.size() / 2]};
    };
    double partitions_per_ms = 0;
    for (const Device& device : analysis.devices) {
        partitions_per_ms += static_cast<double>(device.figures.partitions) /
                             static_cast<double>(std::max<Millis>(device.figures.busy_ms, 1));
    }
    const std::size_t quarter = (samples.size() + 3) / 4;
    return Crowding{
        level(std::span(samples).first(quarter)), level(std::span(samples).last(quarter)),
        total_ms / static_cast<double>(std::max<Millis>(Periods(syntheses).total_ms(), 1)),
        static_cast<std::uint64_t>(std::ceil(total_ms / static_cast<double>(samples.size()) * partitions_per_ms))};
}

}  // namespace

void GapFigures::add(const Gap& gap) {
    const Millis ms = gap.period.length_ms();
    min_ms = all.count == 0 ? ms : std::min(min_ms, ms);
    max_ms = std::max(max_ms, ms);
    count_in(all, ms);
    count_in(gap.within_proof ? within_proof : between_proofs, ms);
    ++buckets[std::upper_bound(bucket_edges_ms.begin(), bucket_edges_ms.end(), ms) - bucket_edges_ms.begin() - 1];
    ++causes[static_cast<std::size_t>(gap.cause())].count;
    for (std::size_t cause = 0; cause < causes.size(); ++cause) causes[cause].total_ms += gap.ms_by_cause[cause];
    contention_ms += gap.contention_ms;
    handover_ms += gap.handover_ms;
}

Analysis analyse(Log log) {
    Analysis analysis{.log = std::move(log)};
    analysis.spans = find_spans(analysis.log);
    const CauseFinder causes(analysis.log, analysis.spans);
    analysis.jobs = find_jobs(analysis.log, analysis.spans);
    PhaseTimes phases;
    for (auto& [name, own] : sort_by_device(analysis.spans, phases)) {
        analysis.devices.push_back(analyse_device(analysis.log, own, causes, analysis.jobs));
    }
    std::sort(analysis.devices.begin(), analysis.devices.end(), [&](const Device& left, const Device& right) {
        return analysis.log.words[left.name] < analysis.log.words[right.name];
    });
    add_up(analysis.log, analysis.devices, analysis.total);
    analysis.total.phases = spreads_of(phases);
    analysis.crowding = find_crowding(analysis);
    return analysis;
}

}  // namespace millrace::timeline
