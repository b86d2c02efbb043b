#include "coordinator/scheduler/scheduler.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include "common/base/check.hpp"

namespace millrace::scheduler {

std::vector<Command> Scheduler::on(const Event& event, Instant now) {
    const Instant before = std::exchange(state_.now, now);
    pacer_.advance_clock(state_.ms_since(before));
    std::visit([this](const auto& alternative) { this->handle(alternative); }, event);
    // Each pass but the last ends a job, or moves a circuit on by one step.
    std::size_t passes_left = 16 * (1 + state_.circuits.size()) * (1 + state_.circuits.size()) + state_.jobs.size();
    do {
        if (passes_left-- == 0) throw std::logic_error("the scheduler does not come to rest");
        dispatches_again_ = false;
        dispatch();
    } while (dispatches_again_);
    if (state_.settings.precompute) lend_spare_memory();
    // Destruction goes first, so that memory is given back before the orders that will take it.
    if (auto retired = budget_.pool().take_retired(); !retired.empty()) {
        commands_.emplace(commands_.begin(), DestroySegments{std::move(retired)});
    }
    check_invariants();
    return std::exchange(commands_, {});
}

void Scheduler::check_invariants() const {
    std::uint64_t leased = 0, jobs = 0;
    for (const auto& [id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) leased += task.lease.size();
    }
    for (const auto& [turn, filled] : state_.filled) leased += filled.lease.size();
    for (const auto& [task, written] : state_.productions) leased += written.lease.size();
    // A segment that nobody holds would be lost, and one that two hold would mix their witnesses.
    MILLRACE_CHECK(leased == budget_.pool().leased());
    for (const auto& [id, circuit] : state_.circuits) jobs += circuit.jobs;
    MILLRACE_CHECK(jobs == state_.jobs.size() && jobs == jobs_by_arrival_.size());
    MILLRACE_CHECK(unfinished_partitions_ >= jobs && produced_jobs_ <= jobs);
}

Load Scheduler::load() const {
    return {.segment_bytes = state_.settings.segment_bytes,
            .segments = budget_.pool().size(),
            .leased_segments = budget_.pool().leased(),
            .budget_bytes = state_.settings.budget_bytes,
            .used_bytes = budget_.used_bytes(),
            .unfinished_jobs = state_.jobs.size(),
            .proved_jobs = proved_jobs_,
            .failed_jobs = failed_jobs_,
            .unfinished_partitions = unfinished_partitions_};
}

std::uint64_t Scheduler::unfinished_partitions_of(UserId user) const {
    const auto found = unfinished_by_user_.find(user);
    return found != unfinished_by_user_.end() ? found->second : 0;
}

void Scheduler::count_unfinished(UserId user, std::int64_t more_partitions) {
    unfinished_partitions_ += more_partitions;
    if ((unfinished_by_user_[user] += more_partitions) == 0) unfinished_by_user_.erase(user);
}

std::vector<NodeStatus> Scheduler::nodes() const {
    std::vector<NodeStatus> result;
    for (const auto& [id, node] : pacer_.nodes()) {
        NodeStatus status{
            .node = id, .synthesis_limit = pacer_.synthesis_limit(id), .segments = budget_.pool().on(id).all};
        for (const auto& [worker_id, worker] : state_.workers) {
            if (worker.role == Role::synth && worker.traits.node == id) status.synthesising += worker.tasks.size();
        }
        result.push_back(status);
    }
    return result;
}

WorkerStatus Scheduler::worker_status(WorkerId id, Instant now) const {
    const Worker& worker = state_.workers.at(id);
    const char* state = worker.state == Worker::State::starting                ? "starting"
                        : worker.state == Worker::State::exiting               ? "exiting"
                        : state_.health.quarantined(worker.traits.device, now) ? "quarantined"
                        : !worker.takes_work() ? (holds_work(id) ? "draining" : "drained")
                        : holds_work(id)       ? "busy"
                                               : "idle";
    return {.role = worker.role,
            .state = state,
            .device = worker.traits.device,
            .description = worker.traits.description,
            .partitions = static_cast<std::uint32_t>(worker.tasks.size()),
            .completed = worker.completed,
            .node = worker.traits.node};
}

Progress Scheduler::progress(JobId id) const {
    const Job& job = state_.jobs.at(id);
    Progress progress{state_.circuits.at(job.circuit).ready ? "waiting" : "loading the key", job.proved,
                      static_cast<std::uint32_t>(job.partitions.size())};
    for (const auto& [worker_id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task_id.job != id) continue;
            if (task.stage == Task::Stage::proving) return {"proving", progress.proved, progress.partitions};
            progress.stage =
                task.stage == Task::Stage::diagnosing ? "finding why the proof is invalid" : "synthesising";
        }
    }
    return progress;
}

void Scheduler::add_time_since(std::vector<Timing>& timings, const std::string& name, Instant started) const {
    add_timing(timings, {name, state_.ms_since(started)});
}

}  // namespace millrace::scheduler
