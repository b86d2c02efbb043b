// A circuit's life: its matrices are built once, and its key goes to every GPU worker that has room.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const CircuitAdded& event) {
    Circuit& circuit = state_.circuits.emplace(event.circuit, Circuit{.definition = event}).first->second;
    circuit.is_awaited = !event.is_restored;
    set_residence(circuit, Circuit::Residence::waiting);
    // A setup has no matrices, but a stored one is first compared with its checksum.
    if (event.is_setup && !event.is_restored) circuit.matrices = Circuit::Matrices::built;
}

void Scheduler::handle(const CircuitRemoved& event) { state_.circuits.at(event.circuit).removed = true; }

void Scheduler::handle(const CriticalWorkExpected& event) { state_.circuits.at(event.circuit).expects_critical = true; }

void Scheduler::handle(const DensitiesArrived& event) {
    state_.circuits.at(event.circuit).definition.awaits_densities = false;
}

void Scheduler::handle(WorkerId, Worker& worker, const MatricesBuilt& report) {
    if (worker.role != Role::synth || !worker.has(report.circuit, Holding::State::loading)) return;
    Circuit& circuit = state_.circuits.at(report.circuit);
    circuit.matrices = Circuit::Matrices::built;
    add_time_since(circuit.timings, "matrices", worker.holdings.at(report.circuit).started);
    worker.holdings.erase(report.circuit);
    if (report.segments != 0) circuit.definition.needs.segments = report.segments;
    circuit.source_bytes = report.source_bytes;
}

void Scheduler::handle(WorkerId, Worker& worker, const KeyLoaded& report) {
    if (worker.role != Role::gpu || !worker.has(report.circuit, Holding::State::loading)) return;
    Circuit& circuit = state_.circuits.at(report.circuit);
    Holding& holding = worker.holdings.at(report.circuit);
    holding.state = Holding::State::resident;
    holding.joint_partitions = std::max(report.joint_partitions, 1U);
    holding.joint_bytes = report.joint_bytes;
    circuit.key_load_ms = state_.ms_since(holding.started);
    if (circuit.fitting_devices.empty()) add_time_since(circuit.timings, "key_load", holding.started);
    circuit.fitting_devices.insert(worker.traits.device);
    if (circuit.matrices == Circuit::Matrices::built) circuit.losses = 0;
}

void Scheduler::handle(WorkerId, Worker& worker, const KeyEvicted& report) {
    if (const auto found = worker.holdings.find(report.circuit); found != worker.holdings.end())
        found->second.evicted = true;
}

void Scheduler::handle(WorkerId, Worker& worker, const CircuitRefused& report) {
    if (!worker.has(report.circuit, Holding::State::loading)) return;
    Circuit& circuit = state_.circuits.at(report.circuit);
    if (worker.role == Role::synth) {
        worker.holdings.erase(report.circuit);
        circuit.matrices = Circuit::Matrices::missing;
        if (report.failure.reason == Reason::workers_lost && ++circuit.losses < max_losses) return;
        return refuse_load(report.circuit, circuit, report.failure);
    }
    if (report.failure.fault == Fault::shortage && load_waits_out(circuit, report.failure)) {
        worker.holdings.erase(report.circuit);
        return pause(circuit, report.failure);
    }
    // Another worker may have room, or may have loaded the key before its file changed.
    worker.holdings.at(report.circuit).state = Holding::State::refused;
    circuit.refusal = report.failure;
    circuit.fitting_devices.erase(worker.traits.device);
}

/// Handles a circuit that no worker can load now. If the cause is temporary, retries for as long as it is needed.
void Scheduler::refuse_load(CircuitId id, Circuit& circuit, const Failure& failure) {
    if (!load_waits_out(circuit, failure)) return fail_circuit(id, failure);
    for (auto& [worker_id, worker] : state_.workers) {
        if (worker.has(id, Holding::State::refused)) worker.holdings.erase(id);
    }
    pause(circuit, failure);
    circuit.evicts_when_idle = dispatches_again_ = true;
    if (circuit.has_loaded() && std::exchange(circuit.is_awaited, false))
        commands_.emplace_back(LoadPostponed{id, failure});
}

/// Whatever is wrong with a circuit here, another host's copy of it may be sound.
void Scheduler::fail_circuit(CircuitId id, const Failure& failure, bool keeps_jobs) {
    Circuit& circuit = state_.circuits.at(id);
    if (circuit.failure) return;
    circuit.failure = on_this_host(failure);
    circuit.keeps_jobs = keeps_jobs;
    set_residence(circuit, circuit.has_room() ? Circuit::Residence::yielding : Circuit::Residence::evicted);
    dispatches_again_ = true;
    commands_.emplace_back(CircuitFailed{id, failure});
    fail_jobs([&](const Job& job) { return job.circuit == id && (job.is_produced() || !keeps_jobs); },
              *circuit.failure);
}

/// Starts whatever loading the circuit lacks. False if some must wait for leases to end.
bool Scheduler::load_circuit(CircuitId id, Circuit& circuit) {
    // After a worker is lost, keys that producers' partitions wait for have first claim on the freed memory.
    const auto goes_first = [this](const auto& entry) {
        const Circuit& other = entry.second;
        return budget_.first_key_bytes(other) > 0 && !other.definition.awaits_densities && state_.is_stranded(other);
    };
    if (produced_jobs_ > 0 && state_.produced_segments(id) == 0 &&
        std::any_of(state_.circuits.begin(), state_.circuits.end(), goes_first))
        return true;

    const bool loadable = !circuit.definition.awaits_densities &&
                          (!circuit.definition.needs_decoding || circuit.matrices == Circuit::Matrices::built);
    for (auto& [worker_id, worker] : state_.workers) {
        if (loadable && state_.can_prove(worker) && !worker.holdings.contains(id)) {
            if (!budget_.has_room_for_key(circuit, worker)) continue;
            if (!make_room(Budget::host_bytes(circuit.definition.needs, worker), circuit)) return false;
            send(worker_id, LoadKey{id});
        } else if (circuit.matrices == Circuit::Matrices::missing && worker.can_synthesise() &&
                   pacer_.has_synthesiser_for(circuit.expects_critical)) {
            if (!make_room(circuit.definition.needs.matrices_bytes, circuit)) return false;
            circuit.matrices = Circuit::Matrices::building;
            send(worker_id,
                 BuildMatrices{id, circuit.has_loaded(), circuit.definition.is_successor && !circuit.has_loaded()});
        } else {
            continue;
        }
        worker.holdings[id] = {Holding::State::loading, state_.now};
    }
    return true;
}

/// Declares the circuit ready, or refused if no worker has its key or is about to.
void Scheduler::settle_circuit(CircuitId id, Circuit& circuit) {
    bool resident = false, pending = false, leaving = false;
    std::optional<Failure> refusal;
    for (const auto& [worker_id, worker] : state_.workers) {
        // Its memory is about to come back.
        leaving |= worker.state == Worker::State::exiting && !worker.holdings.empty();
        if (!state_.can_prove(worker)) continue;
        if (worker.has(id, Holding::State::resident)) {
            resident = true;
        } else if (worker.has(id, Holding::State::refused)) {
            refusal = circuit.refusal;
        } else {
            pending |= worker.holdings.contains(id) || budget_.has_room_for_key(circuit, worker);
        }
    }
    if (pending && !circuit.definition.awaits_densities) return;
    if (resident || pending) {
        if (circuit.ready || circuit.matrices != Circuit::Matrices::built) return;
        circuit.ready = circuit.was_ready = true;
        circuit.is_awaited = false;
        circuit.last_used = circuit.since = state_.now;
        circuit.shortage.clear();
        dispatches_again_ = true;
        commands_.emplace_back(CircuitReady{id});
        return;
    }
    const bool may_return =
        std::any_of(circuit.fitting_devices.begin(), circuit.fitting_devices.end(), [this](const std::string& device) {
            return state_.settings.waits_for_host || !state_.health.quarantined(device, state_.now);
        });
    if (refusal && !may_return && !leaving) refuse_load(id, circuit, *refusal);
}

bool Scheduler::in_use(CircuitId id) const {
    return state_.produced_segments(id) > 0 ||
           std::any_of(state_.workers.begin(), state_.workers.end(), [id](const auto& entry) {
               const Worker& worker = entry.second;
               return worker.has(id, Holding::State::loading) ||
                      std::any_of(worker.tasks.begin(), worker.tasks.end(),
                                  [id](const auto& task) { return task.second.circuit == id; });
           });
}

void Scheduler::drop_unused_circuits() {
    for (auto entry = state_.circuits.begin(); entry != state_.circuits.end();) {
        if (!entry->second.removed || entry->second.jobs > 0 || in_use(entry->first)) {
            ++entry;
            continue;
        }
        for (auto& [id, worker] : state_.workers) worker.holdings.erase(entry->first);
        drop_copies(entry->first);
        pacer_.forget(entry->first);
        commands_.emplace_back(CircuitDropped{entry->first});
        entry = state_.circuits.erase(entry);
        dispatches_again_ = true;
    }
}

}  // namespace millrace::scheduler
