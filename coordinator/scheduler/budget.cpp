// The memory budget. What circuits reserve comes first, and witnesses and the pool share the rest. That rest always
// holds one partition of every circuit, so no lease waits for ever.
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
        if (!circuit.failure && circuit.matrices == Circuit::Matrices::missing)
            bytes += circuit.definition.needs.matrices_bytes;
    }
    return bytes;
}

std::uint64_t Scheduler::partition_bytes(const Circuit& circuit) const {
    return circuit.definition.needs.witness_bytes + circuit.definition.needs.segments * settings_.segment_bytes;
}

std::uint64_t Scheduler::largest_partition_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : circuits_) {
        if (!circuit.failure) bytes = std::max(bytes, partition_bytes(circuit));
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
        if (!circuit.failure && bytes <= (circuit.expects_critical ? spare : spare / 8)) kept = std::max(kept, bytes);
    }
    return kept;
}

std::uint64_t Scheduler::pool_capacity(std::uint64_t more_reserved_bytes) const {
    const std::uint64_t reserved =
        std::min(settings_.budget_bytes, reserved_bytes() + task_room_bytes_ + more_reserved_bytes);
    return (settings_.budget_bytes - reserved) / settings_.segment_bytes;
}

/// Whether the circuit fits beside the others, with its key in one more worker if one is given.
std::optional<Failure> Scheduler::check_fit(const Circuit& circuit, const Worker* new_holder) const {
    const CircuitNeeds& needs = circuit.definition.needs;
    const std::uint64_t prover = new_holder != nullptr ? host_bytes(needs, *new_holder) : 0;
    const std::uint64_t total = promised_bytes() + prover + largest_partition_bytes();
    if (total <= settings_.budget_bytes) return std::nullopt;

    const std::uint64_t partition = partition_bytes(circuit);
    const std::uint64_t own = prover + needs.matrices_bytes + partition;
    std::string parts = fmt::format("{} of matrices, {} for one partition", format_bytes(needs.matrices_bytes),
                                    format_bytes(partition));
    if (prover > 0) {
        parts = fmt::format("{} of key, {} of working memory, {}", format_bytes(needs.key_bytes),
                            format_bytes(prover - needs.key_bytes), parts);
    }
    const std::string others =
        total > own ? fmt::format(", of which other circuits take {}", format_bytes(total - own)) : "";
    return Failure{Fault::memory,
                   fmt::format("not enough memory: {} needs at least {} ({}), but the budget is {}{}. Free some "
                               "memory, or raise memory_budget in the configuration",
                               circuit.definition.key_name, format_bytes(own), parts,
                               format_bytes(settings_.budget_bytes), others)};
}

/// Takes `bytes` from the partitions' share. False if some that are being worked on are in the way for now.
bool Scheduler::make_room(std::uint64_t bytes) {
    // Partitions that wait may be waiting for the very key that needs the room.
    do {
        task_room_bytes_ = task_bytes();
        const bool tasks_fit = reserved_bytes() + task_room_bytes_ + bytes <= settings_.budget_bytes;
        if (tasks_fit && pool_.shrink_to(pool_capacity(bytes))) return true;
    } while (give_up_last_after(std::nullopt) || fail_stranded_producer(bytes));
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
