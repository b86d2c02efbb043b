// Which partitions get memory: first for a witness, when synthesis starts, and then a lease. Both go strictly in turn,
// since small ones that went ahead could keep a large one waiting for ever.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

std::map<Turn, std::pair<WorkerId, TaskId>> Scheduler::waiting_for_leases() const {
    std::map<Turn, std::pair<WorkerId, TaskId>> waiting;
    for (const auto& [worker_id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.stage != Task::Stage::wanting_segments || worker.state != Worker::State::serving) continue;
            waiting[task.turn] = {worker_id, task_id};
        }
    }
    return waiting;
}

/// False if a partition is left waiting.
bool Scheduler::grant_leases() {
    lease_refused_.reset();
    const auto workers = waiting_for_leases();
    std::set<Turn> turns;
    for (const auto& [turn, holder] : workers) turns.insert(turn);
    for (const auto& [turn, segments] : producers_waiting_) {
        if (state_.circuits.at(state_.jobs.at(turn.job).circuit).may_start_work()) turns.insert(turn);
    }
    std::set<NodeId> full_nodes;
    for (const Turn& turn : turns) {
        // It may have given way to an earlier one, or its job may have failed.
        const auto holder = workers.find(turn);
        if (holder == workers.end()) {
            if (producers_waiting_.contains(turn) && !lease_to_producer(turn, full_nodes)) break;
        } else if (const auto& [worker, task] = holder->second; state_.workers.at(worker).tasks.contains(task)) {
            if (!lease_to_worker(worker, task, full_nodes)) break;
        }
    }
    return !lease_refused_ && full_nodes.empty();
}

/// False if the partition must wait, and all later ones behind it.
bool Scheduler::lease_to_worker(WorkerId id, const TaskId& task_id, std::set<NodeId>& full_nodes) {
    Task& task = state_.workers.at(id).tasks.at(task_id);
    const NodeId node = state_.workers.at(id).traits.node;
    auto lease = take_lease(task.turn, node, task.segments, full_nodes);
    if (!lease) return !lease_refused_;
    task.lease = std::move(*lease);
    task.stage = Task::Stage::writing;
    task.lease_wait_ms = state_.ms_since(task.stage_started);
    task.stage_started = state_.now;
    send(id, Lease{task_id, task.lease, node});
    mark("LEASE", task_id, "segments={},node={}", task.lease.size(), node);
    return true;
}

/// On failure, either adds the node to `full_nodes` or sets `lease_refused_` to the turn.
std::optional<std::vector<SegmentId>> Scheduler::take_lease(const Turn& turn, NodeId node, std::uint64_t count,
                                                            std::set<NodeId>& full_nodes) {
    const bool critical = turn.priority == Priority::critical;
    if (!critical && (full_nodes.contains(node) || budget_.outgrows_share(node, count))) {
        full_nodes.insert(node);
        return std::nullopt;
    }
    // Only witnesses can be in the way once nothing is leased, and waiting would not move them.
    const bool urgent = critical || budget_.pool().leased() == 0;
    do {
        if (auto lease = budget_.try_lease(turn, node, count)) return lease;
    } while (urgent && give_up_last_after(turn));
    lease_refused_ = turn;
    return std::nullopt;
}

/// Takes room for one more witness.
bool Scheduler::admit(const Circuit& circuit, const Turn& turn) {
    // More witnesses would only take the room that leases lack.
    if (lease_refused_ && *lease_refused_ < turn) return false;
    while (!budget_.try_admit_witness(circuit, turn)) {
        if (turn.priority != Priority::critical || !give_up_last_after(turn)) return false;
    }
    return true;
}

/// Frees the memory of the last waiting partition that holds any, if it comes after `turn`. That partition is
/// synthesised again later.
bool Scheduler::give_up_last_after(const std::optional<Turn>& turn) {
    const auto waiting = waiting_for_leases();
    const auto filled = std::find_if(state_.filled.rbegin(), state_.filled.rend(),
                                     [](const auto& entry) { return !entry.second.produced; });
    const bool filled_is_last =
        filled != state_.filled.rend() && (waiting.empty() || waiting.rbegin()->first < filled->first);
    if (!filled_is_last && waiting.empty()) return false;
    const Turn last = filled_is_last ? filled->first : waiting.rbegin()->first;
    // Critical partitions wait for each other rather than waste each other's work.
    if (turn && (!(*turn < last) || (last.priority == Priority::critical && budget_.pool().leased() > 0))) return false;
    if (filled_is_last) {
        budget_.pool().release(state_.filled.extract(last).mapped().lease);
    } else {
        abandon(waiting.rbegin()->second.first, waiting.rbegin()->second.second);
    }
    requeue(last);
    return true;
}

void Scheduler::abandon(WorkerId worker, const TaskId& task) {
    send(worker, Abandon{task});
    close_task(state_.workers.at(worker), task);
}

}  // namespace millrace::scheduler
