#include "coordinator/scheduler/state.hpp"

#include <algorithm>

namespace millrace::scheduler {

bool State::can_prove(const Worker& worker) const {
    return worker.role == Role::gpu && worker.state == Worker::State::serving &&
           !health.quarantined(worker.traits.device, now);
}

/// Whether a worker that will keep running has the circuit's key, or is loading it.
bool State::holds_key(const Circuit& circuit) const {
    return std::any_of(workers.begin(), workers.end(), [id = circuit.definition.circuit](const auto& entry) {
        const Worker& worker = entry.second;
        return worker.role == Role::gpu && worker.state == Worker::State::serving &&
               (worker.has(id, Holding::State::resident) || worker.has(id, Holding::State::loading));
    });
}

/// A producer's partitions cannot be given up, so a circuit that has some needs its key before it can leave.
bool State::is_stranded(const Circuit& circuit) const {
    return circuit.is_needed() && produced_segments(circuit.definition.circuit) > 0 && !holds_key(circuit);
}

/// The segments that producers are writing, or have written and that no device has taken yet.
std::uint64_t State::produced_segments(CircuitId circuit) const {
    std::uint64_t count = 0;
    for (const auto& [task, written] : productions) count += written.circuit == circuit ? written.lease.size() : 0;
    for (const auto& [turn, waiting] : filled)
        count += waiting.produced && waiting.circuit == circuit ? waiting.lease.size() : 0;
    return count;
}

}  // namespace millrace::scheduler
