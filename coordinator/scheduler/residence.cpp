// Which keys stay on the workers. CPU workers' keys share the budget, so idle ones make way for one that has work.
#include <algorithm>

#include "common/base/units.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

bool Scheduler::is_idle(CircuitId id, const Circuit& circuit) const {
    return circuit.jobs == 0 && circuit.ready && !in_use(id);
}

void Scheduler::evict(CircuitId id, Circuit& circuit) {
    for (auto& [worker_id, worker] : workers_) {
        if (worker.role == Role::gpu && worker.holdings.erase(id) > 0) send(worker_id, DropCircuit{id});
    }
    drop_copies(id);
    circuit.residence = Circuit::Residence::evicted;
    circuit.ready = false;
    commands_.emplace_back(CircuitEvicted{id});
}

/// Whether the worker could take the key if none were loaded anywhere.
bool Scheduler::fits_alone(const Circuit& circuit, const Worker& worker) const {
    std::uint64_t bytes = promised_bytes() + host_bytes(circuit.definition.needs, worker) + largest_partition_bytes();
    for (const auto& [holder_id, holder] : workers_) {
        for (const auto& [other, holding] : holder.holdings) {
            if (holding.state != Holding::State::refused)
                bytes -= host_bytes(circuits_.at(other).definition.needs, holder);
        }
    }
    return bytes <= settings_.budget_bytes;
}

/// An evicted key leaves its matrices behind, so a new circuit's could keep it from ever coming back.
std::optional<Failure> Scheduler::check_others_can_return(CircuitId id) const {
    const Circuit& added = circuits_.at(id);
    if (added.definition.is_restored) return std::nullopt;
    for (const auto& [other_id, other] : circuits_) {
        const bool has_loaded = other.was_ready || other.definition.is_restored;
        if (other_id == id || !has_loaded || other.failure || (other.removed && other.jobs == 0)) continue;
        bool has_prover = false, fits = false;
        for (const auto& [worker_id, worker] : workers_) {
            has_prover |= can_prove(worker);
            fits |= can_prove(worker) && fits_alone(other, worker);
        }
        if (fits || !has_prover) continue;
        return Failure{
            Fault::memory,
            fmt::format("not enough memory: beside {}, {} would no longer fit in the budget of {}. Remove "
                        "that circuit, or raise memory_budget in the configuration",
                        added.definition.key_name, other.definition.key_name, format_bytes(settings_.budget_bytes))};
    }
    return std::nullopt;
}

/// If other circuits' keys are all that keeps this one's off every worker, it evicts idle ones, the longest unused
/// first. If that is not enough, the circuit waits for the busy ones. One that nobody needs is evicted itself.
void Scheduler::make_way_for(CircuitId id, Circuit& circuit) {
    const auto is_crowded_out = [&] {
        bool could_fit = false;
        for (const auto& [worker_id, worker] : workers_) {
            if (!can_prove(worker)) continue;
            if (worker.holdings.contains(id) || !check_fit(circuit, &worker)) return false;
            could_fit |= fits_alone(circuit, worker);
        }
        return could_fit;
    };
    circuit.is_crowded_out = false;
    if (!is_crowded_out()) return;
    if (circuit.jobs == 0 && !circuit.is_awaited) return evict(id, circuit);
    do {
        std::optional<CircuitId> victim;
        for (const auto& [other_id, other] : circuits_) {
            if (other_id != id && is_idle(other_id, other) &&
                (!victim || other.last_used < circuits_.at(*victim).last_used))
                victim = other_id;
        }
        if (!victim) {
            // A producer's partitions cannot be given up, and could keep the busy circuits from ever finishing.
            circuit.is_crowded_out = !circuit.is_on_trial() && produced_segments(id) == 0;
            if (circuit.is_crowded_out) give_up_filled(id);
            return;
        }
        evict(*victim, circuits_.at(*victim));
    } while (is_crowded_out());
}

/// Its partitions would hold segments that the busy circuits need.
void Scheduler::give_up_filled(CircuitId id) {
    for (auto entry = filled_.begin(); entry != filled_.end();) {
        if (entry->second.circuit != id) {
            ++entry;
            continue;
        }
        const Turn turn = entry->first;
        pool_.release(entry->second.lease);
        entry = filled_.erase(entry);
        requeue(turn);
    }
}

}  // namespace millrace::scheduler
