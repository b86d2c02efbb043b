#include "common/timeline/live.hpp"

#include <algorithm>
#include <utility>

namespace millrace::timeline {
namespace {

/// Ample for a line to reach the coordinator.
constexpr Millis line_delay_ms = 250;
/// Longer, since waiting to close an ended job's spans holds up no total.
constexpr Millis closing_delay_ms = 2000;
/// A span with no end after this long is assumed to have lost its end line.
constexpr Millis longest_span_ms = Millis{24} * 60 * 60 * 1000, sweep_interval_ms = 60'000;
constexpr std::size_t max_bars = 256;

bool is_drawn(Stage stage) { return stage < Stage::lease || stage == Stage::key_load; }

}  // namespace

void Histogram::add(Millis ms) {
    ++counts[std::lower_bound(bounds_ms.begin(), bounds_ms.end(), ms) - bounds_ms.begin()];
    total_ms += ms;
}

void Live::add(const Sample& sample, const Log& lines) {
    if (now_ms_ == 0) now_ms_ = lines.events.empty() ? sample.ms : std::min(sample.ms, lines.events.front().ms);
    const Period tick{now_ms_, sample.ms};
    std::uint64_t known_jobs = jobs_.size();
    for (const Event& event : lines.events) {
        known_jobs += event.kind == EventKind::job_submit ? 1 : 0;
        follow_spans(event, lines);
        follow_jobs(event, lines);
        follow_memory(event, lines.words[event.label]);
    }
    for (const auto& [key, ms] : std::exchange(ended_, {})) {
        const Stage stage = std::get<Stage>(key);
        const bool has_phases = stage == Stage::kernel || stage == Stage::host;
        phases_[std::string(name_of(stage)) + (has_phases ? "_" + std::get<4>(key) : "")].add(ms);
    }
    // Jobs from before a restart may have no line until their turn comes.
    if (sample.unfinished_jobs > known_jobs) demand_.push_back(tick);
    if (sample.loads_a_key) loading_key_.push_back(tick);
    forget_stale(sample);
    settle(sample, tick);
    now_ms_ = sample.ms;
}

void Live::forget_unfinished() {
    want(-unsynthesised_, now_ms_);
    jobs_.clear();
    open_.clear();
    rows_.clear();
    memory_limits_.clear();
}

void Live::follow_jobs(const Event& event, const Log& lines) {
    const std::string& job = lines.words[lines.tasks[event.task].job];
    const auto known = jobs_.find(job);
    if (event.kind == EventKind::job_submit && known == jobs_.end()) {
        jobs_[job] = {event.ms, event.number, lines.circuit_name(event.circuit), ++submitted_jobs_};
        want(event.number, event.ms);
    } else if (event.kind == EventKind::gpu_queue && known != jobs_.end() && known->second.unsynthesised > 0) {
        --known->second.unsynthesised;
        want(-1, event.ms);
    } else if (event.kind == EventKind::job_end) {
        if (known != jobs_.end()) phases_["job"].add(std::max<Millis>(event.ms - known->second.submitted_ms, 0));
        if (event.number != 0) mark_as_failed(job, event.ms);
        end_job(job, event.ms);
    }
}

void Live::want(std::int64_t more_partitions, Millis ms) {
    if (unsynthesised_ > 0) demand_.push_back({demand_since_ms_, ms});
    demand_since_ms_ = ms;
    unsynthesised_ += more_partitions;
}

void Live::follow_memory(const Event& event, const std::string& node) {
    if (event.kind < EventKind::memory_wait_start || event.kind > EventKind::pace) return;
    if (!memory_limits_.empty()) short_of_memory_.push_back({short_since_ms_, event.ms});
    short_since_ms_ = event.ms;
    const std::string limit = event.kind == EventKind::pace ? node : "budget";
    if (event.kind == EventKind::memory_wait_start || event.number != 0) {
        memory_limits_.insert(limit);
    } else {
        memory_limits_.erase(limit);
    }
}

void Live::follow_spans(const Event& event, const Log& lines) {
    const Task& task = lines.tasks[event.task];
    const std::string &device = lines.words[event.device], &worker = lines.words[event.worker];
    const auto key_of = [&](Stage stage) {
        return SpanKey{lines.words[task.job], lines.words[task.partition], lines.words[task.attempt], stage,
                       stage == Stage::key_load ? worker + "," + lines.words[event.label] : lines.words[event.label]};
    };
    for (const StageEvents& events : stage_events) {
        if (events.stage == Stage::job) continue;
        const bool has_failed = event.kind == EventKind::gpu_failed && events.stage == Stage::pickup;
        if (event.kind == events.start) {
            if (open_.try_emplace(key_of(events.stage), event.ms).second) draw(key_of(events.stage), event.ms, {});
        } else if (event.kind == events.end || has_failed) {
            const auto open = open_.extract(key_of(events.stage));
            if (open.empty()) continue;
            const Period period{open.mapped(), std::max(event.ms, open.mapped())};
            draw(open.key(), period.begin_ms, period.end_ms);
            if (!has_failed) {
                end_span(open.key(), period, device, worker);
            } else if (!device.empty()) {
                account_of(device).lost.push_back(period);
            }
        }
    }
}

void Live::end_span(const SpanKey& key, Period period, const std::string& device, const std::string& worker) {
    const Stage stage = std::get<Stage>(key);
    ended_[key] += period.length_ms();
    if (stage == Stage::synthesis || stage == Stage::lease_wait) demand_.push_back(period);
    if (device.empty()) return;
    DeviceAccount& account = account_of(device);
    if (stage == Stage::queue || stage == Stage::pickup || stage == Stage::upload) account.fed.push_back(period);
    if (stage == Stage::kernel) account.kernels.push_back(period);
    if (stage == Stage::key_load) account.key_loads.push_back(period);
    if (stage != Stage::device) return;
    account.busy.push_back(period);
    ++account.partitions;
    workers_[worker].last_start_ms = std::max(workers_[worker].last_start_ms, period.begin_ms);
}

void Live::draw(const SpanKey& key, Millis begin_ms, std::optional<Millis> end_ms) {
    const std::string &job = std::get<0>(key), &partition = std::get<1>(key), &attempt = std::get<2>(key);
    const Stage stage = std::get<Stage>(key);
    if (partition.empty() || !is_drawn(stage)) return;
    auto row = std::find_if(rows_.rbegin(), rows_.rend(), [&](const Row& each) {
        return each.job == job && each.partition == partition && each.attempt == attempt;
    });
    if (row == rows_.rend()) {
        if (end_ms || stage > Stage::synthesis) return;
        // An earlier attempt is over, whether or not it said so.
        for (Row& earlier : rows_) {
            if (earlier.job != job || earlier.partition != partition) continue;
            for (Bar& bar : earlier.bars) bar.end_ms = bar.end_ms.value_or(begin_ms);
        }
        add_row(job, partition, attempt);
        row = rows_.rbegin();
    }
    // Synthesis is reported when it is over. Until then, it is taken to have begun with the lease.
    if (stage == Stage::lease_wait && end_ms) row->bars.push_back({Stage::synthesis, *end_ms});
    if (stage == Stage::synthesis && !end_ms)
        std::erase_if(row->bars, [](const Bar& bar) { return bar.stage == Stage::synthesis && !bar.end_ms; });
    if (!end_ms && row->bars.size() < max_bars) row->bars.push_back({stage, begin_ms});
    const auto open = std::find_if(row->bars.begin(), row->bars.end(), [&](const Bar& bar) {
        return bar.stage == stage && bar.begin_ms == begin_ms && !bar.end_ms;
    });
    if (open != row->bars.end()) open->end_ms = end_ms;
}

Row& Live::add_row(const std::string& job, const std::string& partition, const std::string& attempt) {
    if (rows_.size() == max_rows) rows_.pop_front();
    Row& row = rows_.emplace_back(Row{job, partition, attempt});
    if (const auto known = jobs_.find(job); known != jobs_.end())
        std::tie(row.circuit, row.job_number) = std::tie(known->second.circuit, known->second.number);
    return row;
}

/// A job whose input is bad fails before its first partition has any line, so it gets a row for its whole life.
void Live::mark_as_failed(const std::string& job, Millis ms) {
    const auto is_its = [&](const Row& row) { return row.job == job; };
    if (const auto known = jobs_.find(job); known != jobs_.end() && std::none_of(rows_.begin(), rows_.end(), is_its))
        add_row(job, "0", "0").bars.push_back({Stage::queue, known->second.submitted_ms, ms});
    for (Row& row : rows_) row.has_failed |= is_its(row);
}

void Live::end_job(const std::string& job, Millis ms) {
    if (const auto known = jobs_.extract(job)) want(-std::int64_t{known.mapped().unsynthesised}, ms);
    ended_jobs_.emplace_back(job, ms);
}

void Live::close_spans(const std::string& job, Millis ms) {
    for (Row& row : rows_) {
        if (row.job != job) continue;
        for (Bar& bar : row.bars) bar.end_ms = bar.end_ms.value_or(ms);
    }
    auto open = open_.lower_bound({job, "", "", Stage{}, ""});
    while (open != open_.end() && std::get<0>(open->first) == job) open = open_.erase(open);
}

/// Lines are lost when a worker dies, or when more come between two calls than the coordinator keeps.
void Live::forget_stale(const Sample& sample) {
    if (sample.unfinished_jobs == 0) {
        std::vector<std::string> ended;
        for (const auto& [name, job] : jobs_) {
            if (job.submitted_ms < now_ms_) ended.push_back(name);
        }
        for (const std::string& job : ended) end_job(job, sample.ms);
    }
    for (; !ended_jobs_.empty() && ended_jobs_.front().second + closing_delay_ms < sample.ms; ended_jobs_.pop_front())
        close_spans(ended_jobs_.front().first, ended_jobs_.front().second);
    if (sample.ms - swept_ms_ < sweep_interval_ms) return;
    swept_ms_ = sample.ms;
    std::erase_if(open_, [&](const auto& open) { return open.second < sample.ms - longest_span_ms; });
}

DeviceAccount& Live::account_of(const std::string& device) {
    return devices_.try_emplace(device, now_ms_).first->second;
}

void Live::settle(const Sample& sample, Period tick) {
    std::map<std::string, Worker> present;
    std::set<std::string> in_service;
    for (const Sample::Worker& worker : sample.workers) {
        account_of(worker.device);
        Worker& known = present[worker.pid] = workers_[worker.pid];
        known.device = worker.device;
        // It may have worked until just now, and its lines follow its last proof.
        if (known.has_partitions) known.reported_by_ms = sample.ms + line_delay_ms;
        known.has_partitions = worker.has_partitions;
        if (worker.takes_work || worker.has_partitions) in_service.insert(worker.device);
    }
    for (const auto& [pid, worker] : workers_) {
        if (worker.has_partitions && !present.contains(pid))
            account_of(worker.device).lost.push_back({worker.last_start_ms, sample.ms});
    }
    workers_ = std::move(present);

    want(0, sample.ms);
    if (!memory_limits_.empty()) short_of_memory_.push_back({std::exchange(short_since_ms_, sample.ms), sample.ms});
    const Surroundings host{Periods(demand_), Periods(short_of_memory_), Periods(loading_key_)};
    Millis earliest_ms = sample.ms - line_delay_ms;
    for (auto& [name, account] : devices_) {
        if (!in_service.contains(name)) account.lost.push_back(tick);
        Millis certain_ms = sample.ms - line_delay_ms;
        for (const auto& [pid, worker] : workers_) {
            if (worker.device == name && (worker.has_partitions || sample.ms < worker.reported_by_ms))
                certain_ms = std::min(certain_ms, worker.last_start_ms);
        }
        account.settle(certain_ms, host);
        earliest_ms = std::min(earliest_ms, account.settled_ms());
    }
    for (auto* periods : {&demand_, &short_of_memory_, &loading_key_}) take_until(*periods, earliest_ms);
}

}  // namespace millrace::timeline
