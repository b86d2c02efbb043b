// After every event, hands out whatever work can start: the last stage first, since it frees what the others need.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::dispatch() {
    if (const auto outage = state_.health.outage(state_.now)) {
        if (!state_.settings.waits_for_host) fail_jobs([](const Job&) { return true; }, *outage);
        for (auto& [id, circuit] : state_.circuits) {
            if (state_.settings.waits_for_host ? circuit.is_on_trial() : !circuit.ready) fail_circuit(id, *outage);
        }
    }
    release_leavers();
    drop_unused_circuits();
    if (state_.jobs.empty()) budget_.trim_task_room();
    arrange_residence();
    bool room_is_wanted = !serve_copies();
    for (auto& [id, circuit] : state_.circuits) {
        if (circuit.residence != Circuit::Residence::admitted) continue;
        settle_circuit(id, circuit);
        if (circuit.may_start_work() && (!circuit.removed || circuit.jobs > 0))
            room_is_wanted |= !load_circuit(id, circuit);
    }

    room_is_wanted |= !start_proofs();
    const bool leases_wait = room_is_wanted || !grant_leases();
    const bool short_of_memory = room_is_wanted || (!stopping_ && !start_synthesis()) || leases_wait;
    if (short_of_memory != std::exchange(short_of_memory_, short_of_memory)) {
        mark(short_of_memory ? "MEMORY_WAIT_START" : "MEMORY_WAIT_END", std::nullopt, "");
    }
}

/// False if the budget holds back a partition that is due.
bool Scheduler::start_synthesis() {
    for (bool started = true; std::exchange(started, false);) {
        std::map<Turn, Circuit*> heads;
        for (auto& [id, circuit] : state_.circuits) {
            if (!circuit.queue.empty() && circuit.matrices == Circuit::Matrices::built && circuit.may_start_work())
                heads[next_turn(circuit)] = &circuit;
        }
        for (const auto& [turn, circuit] : heads) {
            const auto place = pacer_.place_synthesis(*circuit, turn);
            if (!place) continue;
            if (!admit(*circuit, turn)) return false;
            start_synthesis(*circuit, book_turn(turn), place->first, place->second);
            started = true;
            break;
        }
    }
    return true;
}

void Scheduler::start_synthesis(Circuit& circuit, const Turn& turn, WorkerId id, NodeId home) {
    // Urgent means a high priority or a deadline, or that the devices have no work ahead of it.
    const bool urgent =
        !circuit.definition.filecoin.empty() && (turn.priority >= Priority::high || turn.deadline != Instant::max() ||
                                                 pacer_.supplies(circuit, turn).front().partitions == 0);
    circuit.queue.erase(turn);
    Worker& worker = state_.workers.at(id);
    const Partition& partition = state_.jobs.at(turn.job).partitions[turn.partition];
    const TaskId task{turn.job, turn.partition, partition.attempt};
    const CircuitId circuit_id = circuit.definition.circuit;
    const std::string& witness = partition.input.witness_name;
    worker.tasks[task] = {.stage = partition.needs_diagnosis ? Task::Stage::diagnosing : Task::Stage::reading,
                          .turn = turn,
                          .circuit = circuit_id,
                          .home = home,
                          .started = state_.now,
                          .node_work_ms = pacer_.nodes().at(worker.traits.node).work_ms,
                          .segments = circuit.definition.needs.segments,
                          .held_bytes = circuit.witness_bytes() + partition.extra_bytes};
    if (state_.jobs.at(turn.job).operation == Operation::commit)
        return send(id, gather(circuit, task, worker.tasks[task]));
    send(id, partition.needs_diagnosis ? Order{Diagnose{task, circuit_id, witness}}
                                       : Order{Synthesise{task, circuit_id, witness, state_.settings.packed, urgent,
                                                          std::nullopt, partition.extra_bytes}});
}

}  // namespace millrace::scheduler
