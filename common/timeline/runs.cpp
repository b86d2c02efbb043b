#include "common/timeline/runs.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace millrace::timeline {
namespace {

/// Threads that race to write their lines disorder them by less than this.
constexpr Millis jitter_ms = 1000;

/// Leaves the events as they were written, or else in order of time.
void undo_reordering(std::vector<Event>& events) {
    std::size_t rises = 0, falls = 0, far_falls = 0;
    for (std::size_t i = 1; i < events.size(); ++i) {
        rises += events[i].ms > events[i - 1].ms ? 1 : 0;
        falls += events[i].ms < events[i - 1].ms ? 1 : 0;
        far_falls += events[i].ms + jitter_ms < events[i - 1].ms ? 1 : 0;
    }
    const bool ends_as_it_should_begin =
        events.back().kind == EventKind::cluster_start && events.front().kind != EventKind::cluster_start;
    if (falls > 1 && rises * (ends_as_it_should_begin ? 1 : 8) < falls) {
        std::reverse(events.begin(), events.end());
    } else if ((far_falls > 2 && far_falls * 3 > events.size()) || (falls > 16 && falls * 5 > events.size() * 2)) {
        std::stable_sort(events.begin(), events.end(),
                         [](const Event& left, const Event& right) { return left.ms < right.ms; });
    }
}

/// Millrace says when it starts. cuzk's clock just falls back, as it also does at a line that is out of order, so what
/// follows the fall has to tell the two apart.
class RestartFinder {
public:
    explicit RestartFinder(const Log& log) : log_(log), seen_(log.tasks.size()), last_of_job_(log.words.size()) {
        for (std::size_t i = 0; i < log.events.size(); ++i) last_of_job_[log.tasks[log.events[i].task].job] = i;
    }

    /// The index of each run's first event.
    std::vector<std::size_t> find() {
        std::vector<std::size_t> firsts{0};
        for (std::size_t i = 0; i < log_.events.size(); ++i) {
            if (i > 0 && restarts_at(i)) {
                firsts.push_back(i);
                ++run_;
                held_.clear();
                latest_ms_ = 0;
                jobs_reach_ = 0;
            }
            note(log_.events[i]);
        }
        return firsts;
    }

private:
    struct Seen {
        std::uint32_t run = 0, kinds = 0;
        Millis started_ms = 0;
    };

    static std::uint32_t bit(EventKind kind) { return 1U << static_cast<unsigned>(kind); }

    [[nodiscard]] bool is_cuzks(const Event& event) const {
        return event.kind <= EventKind::gpu_end && log_.tasks[event.task].attempt == 0;
    }

    void note(const Event& event) {
        latest_ms_ = std::max(latest_ms_, event.ms);
        if (!is_cuzks(event)) return;
        jobs_reach_ = std::max(jobs_reach_, last_of_job_[log_.tasks[event.task].job]);
        Seen& seen = seen_[event.task];
        if (seen.run != run_) seen = {.run = run_};
        if (event.kind == EventKind::gpu_start) seen.started_ms = event.ms;
        if (event.kind == EventKind::gpu_end && (seen.kinds & bit(EventKind::gpu_start)) != 0 && event.worker != 0) {
            held_[{event.device, event.worker, seen.started_ms}] = event.ms;
        }
        seen.kinds |= bit(event.kind);
    }

    /// On this run's clock, the event would happen twice, or its worker would have two partitions at once.
    [[nodiscard]] bool contradicts(const Event& event) const {
        const Seen& seen = seen_[event.task];
        if (seen.run == run_ && (seen.kinds & bit(event.kind)) != 0) return true;
        if (event.kind != EventKind::gpu_start && event.kind != EventKind::gpu_end) return false;
        auto hold = held_.lower_bound({event.device, event.worker, event.ms});
        if (hold == held_.begin()) return false;
        --hold;
        return std::get<0>(hold->first) == event.device && std::get<1>(hold->first) == event.worker &&
               event.ms < hold->second;
    }

    [[nodiscard]] bool restarts_at(std::size_t index) const {
        const std::vector<Event>& events = log_.events;
        if (events[index].kind == EventKind::cluster_start) return true;
        const Millis before_ms = events[index - 1].ms, after_ms = events[index].ms;
        if (after_ms >= before_ms || !is_cuzks(events[index])) return false;
        const bool falls_far = after_ms + jitter_ms <= before_ms, nears_zero = after_ms <= before_ms / 2;
        if (!falls_far && !nears_zero) return false;
        if (falls_far && nears_zero && jobs_reach_ < index) return true;
        for (std::size_t i = index; i < events.size() && events[i].ms < latest_ms_; ++i) {
            if (i > index && events[i].ms < events[i - 1].ms) break;
            if (contradicts(events[i])) return true;
        }
        return false;
    }

    const Log& log_;
    std::vector<Seen> seen_;
    std::vector<std::size_t> last_of_job_;
    std::uint32_t run_ = 1;
    Millis latest_ms_ = 0;
    /// The last line that is about one of this run's jobs.
    std::size_t jobs_reach_ = 0;
    /// When each (device, worker, start) ended.
    std::map<std::tuple<Word, Word, Millis>, Millis> held_;
};

}  // namespace

void separate_runs(Log& log) {
    if (log.events.empty()) return;
    undo_reordering(log.events);
    std::vector<std::size_t> bounds = RestartFinder(log).find();
    bounds.push_back(log.events.size());

    struct Renumbered {
        std::size_t run = 0;
        std::uint32_t index = 0;
    };
    std::vector<Renumbered> new_tasks(log.tasks.size()), new_jobs(log.words.size());
    std::vector<Task> tasks;
    for (std::size_t run = 1; run < bounds.size(); ++run) {
        const std::span events = std::span(log.events).subspan(bounds[run - 1], bounds[run] - bounds[run - 1]);
        const auto [first, last] = std::minmax_element(
            events.begin(), events.end(), [](const Event& left, const Event& right) { return left.ms < right.ms; });
        const Millis begin_ms = log.runs.empty() ? 0 : log.runs.back().end_ms + 1;
        const Millis shift_ms = begin_ms - first->ms;
        log.runs.push_back({begin_ms, last->ms + shift_ms, first->ms});
        for (Event& event : events) {
            event.ms += shift_ms;
            Renumbered& task = new_tasks[event.task];
            if (task.run != run) {
                const Task& old = log.tasks[event.task];
                Renumbered& job = new_jobs[old.job];
                if (job.run != run) {
                    job = {run, static_cast<std::uint32_t>(log.jobs.size())};
                    log.jobs.push_back(old.job);
                }
                task = {run, static_cast<std::uint32_t>(tasks.size())};
                tasks.push_back({job.index, old.partition, old.attempt});
            }
            event.task = task.index;
        }
    }
    log.tasks = std::move(tasks);
}

}  // namespace millrace::timeline
