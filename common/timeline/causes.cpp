#include "common/timeline/causes.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include "common/timeline/mark.hpp"

namespace millrace::timeline {
namespace {

constexpr Millis never_ms = std::numeric_limits<Millis>::max();

Millis end_of_run(const Log& log, Millis ms) {
    return std::partition_point(log.runs.begin(), log.runs.end(), [&](const Log::Run& run) { return run.end_ms < ms; })
        ->end_ms;
}

std::vector<Period> find_demand(const Log& log) {
    struct Demand {
        Millis first_ms = never_ms, last_ms = 0, ended_ms = never_ms;
        std::uint32_t stated = 0, synthesised = 0;
    };
    std::vector<Demand> jobs(log.jobs.size());
    for (const Event& event : log.events) {
        Demand& job = jobs[log.tasks[event.task].job];
        if (event.kind == EventKind::job_end) job.ended_ms = event.ms;
        if (event.kind == EventKind::job_submit) job.stated = event.number;
        if (event.kind == EventKind::synth_end) ++job.synthesised;
        if (event.kind <= EventKind::gpu_queue || event.kind == EventKind::job_submit ||
            event.kind == EventKind::lease_wait) {
            job.first_ms = std::min(job.first_ms, event.ms);
            job.last_ms = std::max(job.last_ms, event.ms);
        }
    }
    std::vector<Period> periods;
    for (const Demand& job : jobs) {
        if (job.first_ms == never_ms) continue;
        const bool cut_short = job.synthesised < job.stated;
        periods.push_back(
            {job.first_ms, cut_short ? std::min(job.ended_ms, end_of_run(log, job.first_ms)) : job.last_ms});
    }
    return periods;
}

/// Empty if the log does not tell when jobs begin and end, as cuzk's does not.
std::optional<Periods> find_unfinished(const Log& log) {
    std::map<std::uint32_t, Period> jobs;
    bool tells = false;
    for (const Event& event : log.events) {
        const Task& task = log.tasks[event.task];
        if (log.words[log.jobs[task.job]] == no_job) continue;
        tells |= event.kind == EventKind::job_submit || event.kind == EventKind::job_end;
        Period& life = jobs.try_emplace(task.job, Period{event.ms, end_of_run(log, event.ms)}).first->second;
        life.begin_ms = std::min(life.begin_ms, event.ms);
        if (event.kind == EventKind::job_end) life.end_ms = event.ms;
    }
    std::vector<Period> lives;
    lives.reserve(jobs.size());
    for (const auto& [job, life] : jobs) lives.push_back(life);
    return tells ? std::optional(Periods(std::move(lives))) : std::nullopt;
}

/// From each event that `begins` the state, until the next of these kinds on its node or the end of the run.
template <class Begins>
Periods find_state(const Log& log, EventKind first_kind, EventKind last_kind, const Begins& begins) {
    std::map<Word, std::vector<const Event*>> by_node;
    for (const Event& event : log.events) {
        if (event.kind >= first_kind && event.kind <= last_kind) by_node[event.label].push_back(&event);
    }
    std::vector<Period> periods;
    for (auto& [node, events] : by_node) {
        std::stable_sort(events.begin(), events.end(),
                         [](const Event* left, const Event* right) { return left->ms < right->ms; });
        for (std::size_t i = 0; i < events.size(); ++i) {
            if (!begins(*events[i])) continue;
            const Millis next_ms = i + 1 < events.size() ? events[i + 1]->ms : never_ms;
            periods.push_back({events[i]->ms, std::min(next_ms, end_of_run(log, events[i]->ms))});
        }
    }
    return Periods(std::move(periods));
}

}  // namespace

Cause Gap::cause() const {
    return static_cast<Cause>(std::max_element(ms_by_cause.begin(), ms_by_cause.end()) - ms_by_cause.begin());
}

CauseFinder::CauseFinder(const Log& log, const Spans& spans)
    : spans_(spans),
      demand_(find_demand(log)),
      unfinished_(find_unfinished(log)),
      over_budget_(find_state(log, EventKind::memory_wait_start, EventKind::memory_wait_end,
                              [](const Event& event) { return event.kind == EventKind::memory_wait_start; })),
      contended_(
          find_state(log, EventKind::pace, EventKind::pace, [](const Event& event) { return event.number != 0; })),
      knows_demand_(std::any_of(log.events.begin(), log.events.end(), [](const Event& event) {
          return event.kind == EventKind::synth_start || event.kind == EventKind::job_submit;
      })) {}

/// When the partition that ends the gap had been synthesised, and was on its way to the device.
Millis CauseFinder::ready_ms(const Gap& gap) const {
    Millis ms = gap.period.end_ms;
    for (const Stage stage : {Stage::pickup, Stage::queue, Stage::upload}) {
        if (const Span* span = spans_.latest(gap.next_task, stage, gap.period.end_ms))
            ms = std::min(ms, span->period.begin_ms);
    }
    if (const Span* span = spans_.latest(gap.next_task, Stage::synthesis, gap.period.end_ms))
        ms = std::min(ms, span->period.end_ms);
    return std::max(ms, gap.period.begin_ms);
}

void CauseFinder::explain(std::vector<Gap>& gaps, const Periods& key_loads, const Periods& uploads,
                          const std::vector<Millis>& lost_ms) const {
    std::vector<Period> unfed_parts, fed_parts;
    std::vector<Gap*> explicable;
    for (Gap& gap : gaps) {
        const auto lost = std::lower_bound(lost_ms.begin(), lost_ms.end(), gap.period.begin_ms);
        if (lost != lost_ms.end() && *lost <= gap.period.end_ms) {
            const Millis unknown_ms = unfinished_ ? unfinished_->total_ms(gap.period) : gap.period.length_ms();
            gap.ms_by_cause[static_cast<std::size_t>(Cause::unknown)] = unknown_ms;
            gap.ms_by_cause[static_cast<std::size_t>(Cause::no_jobs)] = gap.period.length_ms() - unknown_ms;
            continue;
        }
        const Millis ready = ready_ms(gap);
        unfed_parts.push_back({gap.period.begin_ms, ready});
        fed_parts.push_back({ready, gap.period.end_ms});
        explicable.push_back(&gap);
    }
    const Periods unfed(std::move(unfed_parts)), fed(std::move(fed_parts));
    const Periods wanted = unfed & demand_;
    const Periods starved = wanted - key_loads;
    const Periods within_budget = starved - over_budget_;
    const Periods contended = within_budget & contended_;

    ByCause<Periods> causes;
    const auto of = [&](Cause cause) -> Periods& { return causes[static_cast<std::size_t>(cause)]; };
    of(knows_demand_ ? Cause::no_jobs : Cause::unknown) = unfed - demand_;
    of(Cause::key_load) = (wanted & key_loads) | (fed & key_loads);
    of(Cause::upload) = fed - key_loads;
    of(Cause::memory) = (starved & over_budget_) | contended;
    of(Cause::synthesis) = within_budget - contended_;
    const Periods handover = of(Cause::upload) - uploads;
    for (Gap* gap : explicable) {
        for (std::size_t cause = 0; cause < causes.size(); ++cause)
            gap->ms_by_cause[cause] = causes[cause].total_ms(gap->period);
        gap->contention_ms = contended.total_ms(gap->period);
        gap->handover_ms = handover.total_ms(gap->period);
    }
}

}  // namespace millrace::timeline
