// Which partitions get memory: first for a witness, when synthesis starts, and then a lease. Both go strictly in turn,
// since small ones that went ahead could keep a large one waiting for ever.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

std::map<Turn, std::pair<WorkerId, TaskId>> Scheduler::waiting_for_leases() const {
    std::map<Turn, std::pair<WorkerId, TaskId>> waiting;
    for (const auto& [worker_id, worker] : workers_) {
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
        if (circuits_.at(jobs_.at(turn.job).circuit).may_start_work()) turns.insert(turn);
    }
    std::set<NodeId> full_nodes;
    for (const Turn& turn : turns) {
        // It may have given way to an earlier one, or its job may have failed.
        const auto holder = workers.find(turn);
        if (holder == workers.end()) {
            if (producers_waiting_.contains(turn) && !lease_to_producer(turn, full_nodes)) break;
        } else if (const auto& [worker, task] = holder->second; workers_.at(worker).tasks.contains(task)) {
            if (!lease_to_worker(worker, task, full_nodes)) break;
        }
    }
    return !lease_refused_ && full_nodes.empty();
}

/// False if the partition must wait, and all later ones behind it.
bool Scheduler::lease_to_worker(WorkerId id, const TaskId& task_id, std::set<NodeId>& full_nodes) {
    Task& task = workers_.at(id).tasks.at(task_id);
    const NodeId node = workers_.at(id).traits.node;
    auto lease = take_lease(task.turn, node, task.segments, full_nodes);
    if (!lease) return !lease_refused_;
    task.lease = std::move(*lease);
    task.stage = Task::Stage::writing;
    task.lease_wait_ms = ms_since(task.stage_started);
    task.stage_started = now_;
    send(id, Lease{task_id, task.lease, node});
    mark("LEASE", task_id, "segments={},node={}", task.lease.size(), node);
    return true;
}

/// If there is none, either the node joins `full_nodes` or the turn becomes `lease_refused_`.
std::optional<std::vector<SegmentId>> Scheduler::take_lease(const Turn& turn, NodeId node, std::uint64_t count,
                                                            std::set<NodeId>& full_nodes) {
    const bool critical = turn.priority == Priority::critical;
    if (!critical && (full_nodes.contains(node) || outgrows_share(node, count))) {
        full_nodes.insert(node);
        return std::nullopt;
    }
    const Job& job = jobs_.at(turn.job);
    const std::uint64_t witness = circuits_.at(job.circuit).witness_bytes();
    const auto fits = [&] { return pool_.leased() + count <= pool_capacity(critical ? 0 : critical_room_bytes()); };
    // Only witnesses can be in the way once nothing is leased, and waiting would not move them.
    const bool urgent = critical || pool_.leased() == 0;
    if (!fits() && (urgent || task_room_bytes_ > task_bytes() + witness)) task_room_bytes_ = task_bytes();
    while (!fits() && urgent && give_up_last_after(turn)) task_room_bytes_ = task_bytes();
    if (fits()) return pool_.lease(count, {job.user, node, job.produced}, pool_capacity());
    lease_refused_ = turn;
    return std::nullopt;
}

/// Whether the lease would take free segments from another node that uses them, beyond this node's share. Pools that
/// traded segments back and forth would have them pinned again and again.
bool Scheduler::outgrows_share(NodeId node, std::uint64_t count) const {
    const SegmentPool::Count own = pool_.on(node);
    const std::uint64_t wanted = own.leased + count;
    if (own.leased == 0 || own.leased == pool_.leased() || wanted <= own.all) return false;
    const std::uint64_t capacity = pool_capacity();
    if (pool_.size() + wanted - own.all <= capacity) return false;
    std::uint64_t here = 0, all = 0;
    for (const auto& [id, worker] : workers_) {
        if (!can_prove(worker)) continue;
        ++all;
        here += worker.traits.node == node ? 1 : 0;
    }
    return wanted * all > capacity * here;
}

/// Takes room for one more witness, if the partitions ahead of this one leave that and, on average, its lease.
bool Scheduler::admit(const Circuit& circuit, const Turn& turn) {
    const bool critical = turn.priority == Priority::critical;
    const auto expected_lease_bytes = [this](const Circuit& of) {
        const double share = of.writing_share.known() ? of.writing_share.mean() : 1;
        return static_cast<std::uint64_t>(share * of.definition.needs.segments * settings_.segment_bytes);
    };
    // More witnesses would only take the room that leases lack.
    if (lease_refused_ && *lease_refused_ < turn) return false;
    const std::uint64_t witness = circuit.witness_bytes() + jobs_.at(turn.job).partitions[turn.partition].extra_bytes;
    const auto fits = [&] {
        std::uint64_t bytes = reserved_bytes() + task_bytes() + witness + pool_.leased() * settings_.segment_bytes;
        if (bytes > settings_.budget_bytes) return false;
        if (critical) return true;
        bytes += critical_room_bytes() + expected_lease_bytes(circuit);
        for (const auto& [id, worker] : workers_) {
            for (const auto& [task_id, task] : worker.tasks) {
                if (worker.role != Role::synth || turn < task.turn) continue;
                bytes += expected_lease_bytes(circuits_.at(task.circuit));
                bytes -= task.lease.size() * settings_.segment_bytes;
            }
        }
        return bytes <= settings_.budget_bytes;
    };
    while (!fits()) {
        if (!critical || !give_up_last_after(turn)) return false;
    }
    task_room_bytes_ = std::max(task_room_bytes_, task_bytes() + witness);
    if (pool_.leased() > pool_capacity()) task_room_bytes_ = task_bytes() + witness;
    pool_.shrink_to(pool_capacity());
    return true;
}

/// Frees the memory of the last partition in turn that holds some and is only waiting, if it comes after `turn`. It is
/// synthesised again later.
bool Scheduler::give_up_last_after(const std::optional<Turn>& turn) {
    const auto waiting = waiting_for_leases();
    const auto filled =
        std::find_if(filled_.rbegin(), filled_.rend(), [](const auto& entry) { return !entry.second.produced; });
    const bool filled_is_last =
        filled != filled_.rend() && (waiting.empty() || waiting.rbegin()->first < filled->first);
    if (!filled_is_last && waiting.empty()) return false;
    const Turn last = filled_is_last ? filled->first : waiting.rbegin()->first;
    // Critical partitions wait for each other rather than waste each other's work.
    if (turn && (!(*turn < last) || (last.priority == Priority::critical && pool_.leased() > 0))) return false;
    if (filled_is_last) {
        pool_.release(filled_.extract(last).mapped().lease);
    } else {
        abandon(waiting.rbegin()->second.first, waiting.rbegin()->second.second);
    }
    requeue(last);
    return true;
}

void Scheduler::abandon(WorkerId worker, const TaskId& task) {
    send(worker, Abandon{task});
    close_task(workers_.at(worker), task);
}

}  // namespace millrace::scheduler
