// After every event, hands out whatever work can start: the last stage first, since it frees what the others need.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::dispatch() {
    if (const auto outage = health_.outage(now_)) {
        fail_jobs(std::nullopt, *outage);
        for (auto& [id, circuit] : circuits_) {
            if (!circuit.ready) fail_circuit(id, *outage);
        }
    }
    drop_unused_circuits();
    bool room_is_wanted = !serve_copies();
    for (auto& [id, circuit] : circuits_) {
        if (circuit.failure) continue;
        settle_circuit(id, circuit);
        if (!circuit.failure && (!circuit.removed || circuit.jobs > 0)) room_is_wanted |= !load_circuit(id, circuit);
    }
    drop_unused_circuits();

    start_proofs();
    if (room_is_wanted) return;
    grant_leases();
    start_synthesis();
}

void Scheduler::start_proofs() {
    // A worker that an earlier partition is waiting for takes no later one.
    std::set<WorkerId> awaited;
    for (auto entry = filled_.begin(); entry != filled_.end();) {
        const Turn turn = entry->first;
        const CircuitId circuit = entry->second.circuit;
        const Partition& partition = jobs_.at(turn.job).partitions[turn.partition];
        const bool alone = partition.history.runs_alone();

        // The best worker for the partition, even if it is busy: a retry waits to go elsewhere.
        std::optional<std::tuple<unsigned, bool, std::size_t, WorkerId>> best;
        for (const auto& [id, worker] : workers_) {
            const bool resident = worker.has(circuit, Holding::State::resident);
            if (!can_prove(worker) || !(resident || worker.has(circuit, Holding::State::loading))) continue;
            const bool exclusive = alone || (!worker.tasks.empty() && worker.tasks.begin()->second.alone);
            const bool busy =
                !resident || awaited.contains(id) || worker.tasks.size() >= (exclusive ? 1 : worker.traits.depth);
            const std::tuple rank{partition.history.aversion({id, worker.traits.device}), busy, worker.tasks.size(),
                                  id};
            if (!best || rank < *best) best = rank;
        }
        if (!best) {
            ++entry;
            continue;
        }
        const auto [aversion, busy, tasks, id] = *best;
        Worker& worker = workers_.at(id);
        if (busy) {
            if (worker.has(circuit, Holding::State::resident)) awaited.insert(id);
            ++entry;
            continue;
        }
        const TaskId task{turn.job, turn.partition, partition.attempt};
        const bool on_cpu = partition.history.needs_cpu_instead_of(worker.traits.device);
        send(id, Prove{task, circuit, entry->second.lease, partition.input.blinding, on_cpu});
        worker.tasks[task] = {.stage = Task::Stage::proving,
                              .turn = turn,
                              .circuit = circuit,
                              .started = now_,
                              .lease = std::move(entry->second.lease),
                              .bytes = entry->second.bytes,
                              .on_cpu = on_cpu,
                              .alone = alone};
        entry = filled_.erase(entry);
    }
}

void Scheduler::grant_leases() {
    std::map<Turn, std::pair<WorkerId, TaskId>> wanted;
    for (const auto& [worker_id, worker] : workers_) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.stage != Task::Stage::wanting_segments || worker.state != Worker::State::serving) continue;
            wanted[task.turn] = {worker_id, task_id};
        }
    }
    for (const auto& [turn, holder] : wanted) {
        Task& task = workers_.at(holder.first).tasks.at(holder.second);
        auto lease =
            pool_.lease(circuits_.at(task.circuit).definition.needs.segments, jobs_.at(turn.job).user, pool_capacity());
        // Strictly in turn: small leases that went ahead could keep a large one waiting for ever.
        if (!lease) return;
        task.stage = Task::Stage::writing;
        task.started = now_;
        task.lease = std::move(*lease);
        send(holder.first, Lease{holder.second, task.lease});
    }
}

/// Whether enough of the circuit's earlier partitions are synthesised, or being so, to refill every device.
bool Scheduler::far_enough_ahead(CircuitId circuit, const Turn& turn) const {
    if (settings_.synthesis_slots != 0) {
        return std::count_if(workers_.begin(), workers_.end(), [](const auto& entry) {
                   return entry.second.role == Role::synth && !entry.second.tasks.empty();
               }) >= settings_.synthesis_slots;
    }
    std::size_t ahead = 0, device_slots = 0, synthesisers = 0;
    for (const auto& [id, worker] : workers_) {
        if (can_prove(worker)) device_slots += worker.traits.depth;
        if (worker.role != Role::synth) continue;
        ++synthesisers;
        for (const auto& [task_id, task] : worker.tasks) ahead += task.circuit == circuit && task.turn < turn ? 1 : 0;
    }
    for (const auto& [other, filled] : filled_) ahead += filled.circuit == circuit && other < turn ? 1 : 0;
    return ahead >= std::max<std::size_t>(device_slots, 1) + synthesisers - 1;
}

void Scheduler::start_synthesis() {
    for (auto& [worker_id, worker] : workers_) {
        if (!can_synthesise(worker)) continue;
        Circuit* next = nullptr;
        for (auto& [id, circuit] : circuits_) {
            if (circuit.queue.empty() || circuit.matrices != Circuit::Matrices::built) continue;
            if (next != nullptr && *next->queue.begin() < *circuit.queue.begin()) continue;
            if (!far_enough_ahead(id, *circuit.queue.begin())) next = &circuit;
        }
        if (next == nullptr) return;

        const Turn turn = next->queue.extract(next->queue.begin()).value();
        const Partition& partition = jobs_.at(turn.job).partitions[turn.partition];
        const TaskId task{turn.job, turn.partition, partition.attempt};
        const CircuitId circuit = next->definition.circuit;
        const std::string& witness = partition.input.witness_name;
        worker.tasks[task] = {.stage = partition.needs_diagnosis ? Task::Stage::diagnosing : Task::Stage::reading,
                              .turn = turn,
                              .circuit = circuit,
                              .started = now_};
        send(worker_id, partition.needs_diagnosis ? Order{Diagnose{task, circuit, witness}}
                                                  : Order{Synthesise{task, circuit, witness, settings_.packed}});
    }
}

}  // namespace millrace::scheduler
