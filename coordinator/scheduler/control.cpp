// What operators and the clock ask of the scheduler.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const Stopping&) { stopping_ = true; }

void Scheduler::handle(const SlotsChanged& event) { state_.settings.synthesis_slots = event.slots; }

void Scheduler::handle(const WorkerDrained& event) {
    if (const auto found = state_.workers.find(event.worker); found != state_.workers.end())
        found->second.drained = event.drained;
}

void Scheduler::handle(WorkerId, Worker& worker, const Leaving&) { worker.leaving = true; }

void Scheduler::handle(const QuarantinesLifted& event) { state_.health.pardon(event.device); }

void Scheduler::handle(const KeyWanted& event) {
    Circuit& circuit = state_.circuits.at(event.circuit);
    circuit.is_awaited |= event.wanted && !circuit.ready;
    circuit.evicts_when_idle = !event.wanted;
}

/// A synthesis process reads no orders while it works, and a witness may take minutes. So one that works for an ended
/// job from one tick to the next is killed. A device is left to finish, which is quicker than loading its keys again.
void Scheduler::handle(const Tick&) {
    end_pauses();
    for (auto& [id, worker] : state_.workers) {
        if (worker.role != Role::synth || worker.state != Worker::State::serving || worker.tasks.empty()) continue;
        auto& [task_id, task] = *worker.tasks.begin();
        if (state_.jobs.contains(task_id.job) || !std::exchange(task.seen_in_vain, true)) continue;
        worker.state = Worker::State::exiting;
        commands_.emplace_back(KillWorker{id});
    }
}

void Scheduler::release_leavers() {
    for (auto& [id, worker] : state_.workers) {
        if (!worker.leaving || worker.state == Worker::State::exiting || !worker.tasks.empty()) continue;
        // A leaving worker may drop a key that it is loading, but must finish matrices, which others wait for.
        if (worker.role == Role::synth && !worker.holdings.empty()) continue;
        worker.state = Worker::State::exiting;
        send(id, Exit{.faulty = false});
    }
}

bool Scheduler::holds_work(WorkerId id) const {
    const Worker& worker = state_.workers.at(id);
    return !worker.tasks.empty() || std::any_of(worker.holdings.begin(), worker.holdings.end(), [](const auto& entry) {
        return entry.second.state == Holding::State::loading;
    });
}

bool Scheduler::is_in_hand(JobId id) const {
    const auto is_its = [id](const auto& entry) { return entry.first.job == id; };
    const Job& job = state_.jobs.at(id);
    return job.is_following ||
           std::any_of(state_.workers.begin(), state_.workers.end(),
                       [&](const auto& entry) {
                           return std::any_of(entry.second.tasks.begin(), entry.second.tasks.end(), is_its);
                       }) ||
           std::any_of(state_.productions.begin(), state_.productions.end(), is_its) ||
           std::any_of(job.partitions.begin(), job.partitions.end(),
                       [this](const Partition& partition) { return state_.filled.contains(partition.turn); });
}

/// Filled partitions do not count: each waits for a busy device, which does count, or for one that may never come.
bool Scheduler::has_work_in_flight() const {
    return produced_jobs_ > 0 || std::any_of(state_.workers.begin(), state_.workers.end(), [this](const auto& entry) {
               const auto& tasks = entry.second.tasks;
               return entry.second.state == Worker::State::serving &&
                      std::any_of(tasks.begin(), tasks.end(), [this](const auto& task) {
                          return state_.jobs.contains(task.first.job) &&
                                 task.second.stage != Task::Stage::wanting_segments;
                      });
           });
}

}  // namespace millrace::scheduler
