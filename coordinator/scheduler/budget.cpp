// The memory budget. What circuits reserve comes first, and witnesses and the pool share the rest. That rest always
// holds one partition of every circuit that has room, so no lease waits for ever.
#include <algorithm>

#include "common/base/units.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

std::uint64_t Scheduler::host_bytes(const CircuitNeeds& needs, const Worker& worker) {
    return worker.traits.device == cpu_device ? needs.key_bytes + needs.working_bytes : 0;
}

std::uint64_t Scheduler::reserved_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : circuits_) {
        if (circuit.matrices != Circuit::Matrices::missing) bytes += circuit.definition.needs.matrices_bytes;
    }
    for (const auto& [id, copy] : copies_) bytes += copy.reserved ? id.bytes : 0;
    for (const auto& [id, worker] : workers_) {
        for (const auto& [circuit, holding] : worker.holdings) {
            if (holding.state == Holding::State::refused) continue;
            bytes += host_bytes(circuits_.at(circuit).definition.needs, worker);
        }
    }
    return bytes;
}

/// What is reserved, and the matrices that are still to be built.
std::uint64_t Scheduler::promised_bytes() const {
    std::uint64_t bytes = reserved_bytes();
    for (const auto& [id, circuit] : circuits_) {
        if (circuit.residence == Circuit::Residence::admitted && circuit.matrices == Circuit::Matrices::missing)
            bytes += circuit.definition.needs.matrices_bytes;
    }
    return bytes;
}

std::uint64_t Scheduler::partition_bytes(const Circuit& circuit) const {
    return circuit.witness_bytes() + circuit.largest_extra_bytes() +
           circuit.definition.needs.segments * settings_.segment_bytes;
}

std::uint64_t Scheduler::largest_partition_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : circuits_) {
        if (circuit.has_room() && !circuit.failure) bytes = std::max(bytes, partition_bytes(circuit));
    }
    return bytes;
}

std::uint64_t Scheduler::task_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, worker] : workers_) {
        for (const auto& [task_id, task] : worker.tasks) bytes += task.held_bytes;
    }
    return bytes;
}

/// What other work leaves free: one partition of any circuit that expects critical jobs, if the largest partition still
/// fits beside it; or of any other circuit, if that costs little.
std::uint64_t Scheduler::critical_room_bytes() const {
    const std::uint64_t room = settings_.budget_bytes - std::min(settings_.budget_bytes, promised_bytes());
    const std::uint64_t spare = room - std::min(room, largest_partition_bytes());
    std::uint64_t kept = 0;
    for (const auto& [id, circuit] : circuits_) {
        const std::uint64_t bytes = partition_bytes(circuit);
        if (circuit.has_room() && !circuit.failure && bytes <= (circuit.expects_critical ? spare : spare / 8))
            kept = std::max(kept, bytes);
    }
    return kept;
}

std::uint64_t Scheduler::pool_capacity(std::uint64_t more_reserved_bytes) const {
    const std::uint64_t reserved =
        std::min(settings_.budget_bytes, reserved_bytes() + task_room_bytes_ + more_reserved_bytes);
    return (settings_.budget_bytes - reserved) / settings_.segment_bytes;
}

/// What one worker takes for the circuit, if it is known that only a CPU can prove it.
std::uint64_t Scheduler::first_key_bytes(const Circuit& circuit) const {
    const CircuitNeeds& needs = circuit.definition.needs;
    return has_cpu_ && !has_gpu_ ? needs.key_bytes + needs.working_bytes : 0;
}

/// What admitted circuits' keys have yet to take.
std::uint64_t Scheduler::unloaded_key_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : circuits_) {
        if (circuit.residence == Circuit::Residence::admitted && !holds_key(circuit)) bytes += first_key_bytes(circuit);
    }
    return bytes;
}

/// What the circuit holds apart from its partitions, or will once it has loaded.
std::uint64_t Scheduler::footprint_bytes(const Circuit& circuit) const {
    const CircuitId id = circuit.definition.circuit;
    std::uint64_t keys = 0;
    for (const auto& [worker_id, worker] : workers_) {
        if (worker.role != Role::gpu || worker.state != Worker::State::serving) continue;
        if (worker.has(id, Holding::State::resident) || worker.has(id, Holding::State::loading))
            keys += host_bytes(circuit.definition.needs, worker);
    }
    for (const auto& [copy_id, copy] : copies_) keys += copy_id.circuit == id && copy.reserved ? copy_id.bytes : 0;
    return circuit.definition.needs.matrices_bytes + std::max(keys, first_key_bytes(circuit));
}

/// Whether the admitted circuits fit together, and the largest of their partitions beside them.
bool Scheduler::circuits_fit(const Circuit* newcomer, bool with_yielding) const {
    std::uint64_t bytes = 0, partition = 0, stranded = 0;
    for (const auto& [id, circuit] : circuits_) {
        const bool counts = with_yielding ? circuit.has_room() : circuit.residence == Circuit::Residence::admitted;
        if (!counts && &circuit != newcomer) continue;
        bytes += footprint_bytes(circuit);
        partition = std::max(partition, partition_bytes(circuit));
        if (newcomer != nullptr && is_stranded(circuit)) stranded += produced_segments(id) * settings_.segment_bytes;
    }
    return bytes + std::max(partition, stranded) <= settings_.budget_bytes;
}

std::optional<Failure> Scheduler::check_fit_alone(const Circuit& circuit) const {
    const CircuitNeeds& needs = circuit.definition.needs;
    const std::uint64_t prover = first_key_bytes(circuit),
                        partition = partition_bytes(circuit) - circuit.largest_extra_bytes();
    const std::uint64_t total = prover + needs.matrices_bytes + partition;
    if (total <= settings_.budget_bytes) return std::nullopt;

    std::string parts = fmt::format("{} of matrices, {} for one partition", format_bytes(needs.matrices_bytes),
                                    format_bytes(partition));
    if (prover > 0) {
        parts = fmt::format("{} of key, {} of working memory, {}", format_bytes(needs.key_bytes),
                            format_bytes(needs.working_bytes), parts);
    }
    return Failure{
        Fault::memory,
        fmt::format("not enough memory: {} needs at least {} ({}), but the budget is {}. Free some "
                    "memory, or raise memory_budget in the configuration",
                    circuit.definition.key_name, format_bytes(total), parts, format_bytes(settings_.budget_bytes)),
        Reason::this_host};
}

/// Fails each job that has a partition for which the whole budget is too small.
void Scheduler::fail_oversized_jobs(const Circuit& circuit) {
    if (circuit.extras.empty()) return;
    std::uint64_t own = circuit.definition.needs.matrices_bytes + first_key_bytes(circuit);
    for (const auto& [id, copy] : copies_) own += id.circuit == circuit.definition.circuit ? id.bytes : 0;
    while (!circuit.extras.empty() && own + partition_bytes(circuit) > settings_.budget_bytes) {
        const JobId job = circuit.extras.rbegin()->second;
        end_job(
            job,
            Failure{Fault::memory,
                    fmt::format(
                        "not enough memory: a partition of {} needs {}, but the budget is {}, of which {} is taken. "
                        "{}, or raise memory_budget in the configuration",
                        circuit.definition.key_name, format_bytes(partition_bytes(circuit)),
                        format_bytes(settings_.budget_bytes), format_bytes(own),
                        jobs_.at(job).produced ? "Write packed vectors"
                                               : "That is for reading its large input. Submit a .wtns"),
                    Reason::this_host});
    }
}

/// A second worker takes the key only if that leaves room for every other circuit's first.
bool Scheduler::has_room_for_key(const Circuit& circuit, const Worker& worker) const {
    std::uint64_t bytes = host_bytes(circuit.definition.needs, worker);
    if (bytes == 0) return true;
    if (holds_key(circuit)) {
        bytes += unloaded_key_bytes();
        for (const auto& [id, other] : circuits_)
            bytes += is_stranded(other) ? produced_segments(id) * settings_.segment_bytes : 0;
    }
    if (is_stranded(circuit)) return promised_bytes() + bytes <= settings_.budget_bytes;

    return promised_bytes() + bytes + largest_partition_bytes() <= settings_.budget_bytes;
}

/// Takes `bytes` from the partitions' share. False if some that are being worked on are in the way for now.
bool Scheduler::make_room(std::uint64_t bytes, const Circuit& for_circuit) {
    // Partitions that wait may be waiting for the very key that needs the room.
    do {
        task_room_bytes_ = task_bytes();
        const bool tasks_fit = reserved_bytes() + task_room_bytes_ + bytes <= settings_.budget_bytes;
        if (tasks_fit && pool_.shrink_to(pool_capacity(bytes))) return true;
    } while (give_up_last_after(std::nullopt) ||
             (produced_segments(for_circuit.definition.circuit) > 0 && fail_stranded_producer(bytes)));
    return false;
}

/// CPU workers share half of what nothing else uses. A loan shrinks well before the other half is gone, so the
/// budget holds while they give it back.
void Scheduler::lend_spare_memory() {
    const auto borrows = [](const auto& entry) {
        return entry.second.state == Worker::State::serving && entry.second.traits.device == cpu_device;
    };
    const std::uint64_t borrowers = std::count_if(workers_.begin(), workers_.end(), borrows);
    if (borrowers == 0) return;
    const std::uint64_t share =
        (settings_.budget_bytes - std::min(settings_.budget_bytes, load().used_bytes)) / 2 / borrowers;
    for (auto& entry : workers_) {
        std::uint64_t& lent = entry.second.lent_bytes;
        if (!borrows(entry) || (share >= lent - lent / 4 && share <= lent + lent / 4)) continue;
        lent = share;
        // Ahead of the orders that will take the memory.
        commands_.emplace(commands_.begin(), SendOrder{entry.first, LendMemory{share}});
    }
}

}  // namespace millrace::scheduler
