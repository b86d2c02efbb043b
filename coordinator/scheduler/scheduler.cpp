#include "coordinator/scheduler/scheduler.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace millrace::scheduler {

std::vector<Command> Scheduler::on(const Event& event, Instant now) {
    advance_clock(now);
    std::visit([this](const auto& alternative) { this->handle(alternative); }, event);
    // Each pass but the last ends a job, or moves a circuit on by one step.
    std::size_t passes_left = 16 * (1 + circuits_.size()) * (1 + circuits_.size()) + jobs_.size();
    do {
        if (passes_left-- == 0) throw std::logic_error("the scheduler does not come to rest");
        dispatches_again_ = false;
        dispatch();
    } while (dispatches_again_);
    if (settings_.precompute) lend_spare_memory();
    // Destruction goes first, so that memory is given back before the orders that will take it.
    if (auto retired = pool_.take_retired(); !retired.empty()) {
        commands_.emplace(commands_.begin(), DestroySegments{std::move(retired)});
    }
    return std::exchange(commands_, {});
}

Load Scheduler::load() const {
    return {.segment_bytes = settings_.segment_bytes,
            .segments = pool_.size(),
            .leased_segments = pool_.leased(),
            .budget_bytes = settings_.budget_bytes,
            .used_bytes = reserved_bytes() + task_room_bytes_ + pool_.size() * settings_.segment_bytes,
            .unfinished_jobs = jobs_.size(),
            .proved_jobs = proved_jobs_,
            .failed_jobs = failed_jobs_,
            .unfinished_partitions = unfinished_partitions_};
}

std::vector<NodeStatus> Scheduler::nodes() const {
    std::vector<NodeStatus> result;
    for (const auto& [id, node] : nodes_) {
        NodeStatus status{.node = id, .synthesis_limit = synthesis_limit(id), .segments = pool_.on(id).all};
        for (const auto& [worker_id, worker] : workers_) {
            if (worker.role == Role::synth && worker.traits.node == id) status.synthesising += worker.tasks.size();
        }
        result.push_back(status);
    }
    return result;
}

WorkerStatus Scheduler::worker_status(WorkerId id, Instant now) const {
    const Worker& worker = workers_.at(id);
    const char* state = worker.state == Worker::State::starting          ? "starting"
                        : worker.state == Worker::State::exiting         ? "exiting"
                        : health_.quarantined(worker.traits.device, now) ? "quarantined"
                        : !worker.takes_work()                           ? (holds_work(id) ? "draining" : "drained")
                        : holds_work(id)                                 ? "busy"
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
    const Job& job = jobs_.at(id);
    Progress progress{circuits_.at(job.circuit).ready ? "waiting" : "loading the key", job.proved,
                      static_cast<std::uint32_t>(job.partitions.size())};
    for (const auto& [worker_id, worker] : workers_) {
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
    add_timing(timings, {name, ms_since(started)});
}

}  // namespace millrace::scheduler
