#include "coordinator/scheduler/budget.hpp"

#include <algorithm>
#include "common/base/units.hpp"
#include "common/protocol/owner.hpp"

namespace millrace::scheduler {

std::uint64_t Budget::host_bytes(const CircuitNeeds& needs, const Worker& worker) {
    if (worker.role != Role::gpu) return 0;
    return needs.checking_bytes + (worker.traits.device == cpu_device ? needs.key_bytes + needs.working_bytes : 0);
}

std::uint64_t Budget::reserved_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        if (circuit.matrices != Circuit::Matrices::missing) bytes += circuit.definition.needs.matrices_bytes;
    }
    for (const auto& [id, copy] : state_.copies) bytes += copy.reserved ? id.bytes : 0;
    for (const auto& [id, worker] : state_.workers) {
        for (const auto& [circuit, holding] : worker.holdings) {
            if (holding.state == Holding::State::refused) continue;
            bytes += host_bytes(state_.circuits.at(circuit).definition.needs, worker);
        }
    }
    return bytes;
}

/// What is reserved, and the matrices that are still to be built.
std::uint64_t Budget::promised_bytes() const {
    std::uint64_t bytes = reserved_bytes();
    for (const auto& [id, circuit] : state_.circuits) {
        if (circuit.residence == Circuit::Residence::admitted && circuit.matrices == Circuit::Matrices::missing)
            bytes += circuit.definition.needs.matrices_bytes;
    }
    return bytes;
}

std::uint64_t Budget::partition_bytes(const Circuit& circuit) const {
    return circuit.witness_bytes() + circuit.largest_extra_bytes() +
           circuit.definition.needs.segments * state_.settings.segment_bytes;
}

std::uint64_t Budget::largest_partition_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        if (circuit.has_room() && !circuit.failure) bytes = std::max(bytes, partition_bytes(circuit));
    }
    return bytes;
}

std::uint64_t Budget::task_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) bytes += task.held_bytes;
    }
    return bytes;
}

/// The room reserved for critical work: one partition of any circuit that expects critical jobs, if the largest
/// partition still fits beside it; or of any other circuit, if that costs little.
std::uint64_t Budget::critical_room_bytes() const {
    const std::uint64_t room = state_.settings.budget_bytes - std::min(state_.settings.budget_bytes, promised_bytes());
    const std::uint64_t spare = room - std::min(room, largest_partition_bytes());
    std::uint64_t kept = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        const std::uint64_t bytes = partition_bytes(circuit);
        if (circuit.has_room() && !circuit.failure && bytes <= (circuit.expects_critical ? spare : spare / 8))
            kept = std::max(kept, bytes);
    }
    return kept;
}

std::uint64_t Budget::pool_capacity(std::uint64_t more_reserved_bytes) const {
    const std::uint64_t reserved =
        std::min(state_.settings.budget_bytes, reserved_bytes() + task_room_bytes_ + more_reserved_bytes);
    return (state_.settings.budget_bytes - reserved) / state_.settings.segment_bytes;
}

/// The host memory that one worker is known to need for the circuit. The key counts only if all provers are CPUs.
std::uint64_t Budget::first_key_bytes(const Circuit& circuit) const {
    const CircuitNeeds& needs = circuit.definition.needs;
    return needs.checking_bytes + (has_cpu_ && !has_gpu_ ? needs.key_bytes + needs.working_bytes : 0);
}

/// What admitted circuits' keys have yet to take.
std::uint64_t Budget::unloaded_key_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        if (circuit.residence == Circuit::Residence::admitted && !state_.holds_key(circuit))
            bytes += first_key_bytes(circuit);
    }
    return bytes;
}

/// What the circuit holds apart from its partitions, or will once it has loaded.
std::uint64_t Budget::footprint_bytes(const Circuit& circuit) const {
    const CircuitId id = circuit.definition.circuit;
    std::uint64_t keys = 0;
    for (const auto& [worker_id, worker] : state_.workers) {
        if (worker.role != Role::gpu || worker.state != Worker::State::serving) continue;
        if (worker.has(id, Holding::State::resident) || worker.has(id, Holding::State::loading))
            keys += host_bytes(circuit.definition.needs, worker);
    }
    for (const auto& [copy_id, copy] : state_.copies)
        keys += copy_id.circuit == id && copy.reserved ? copy_id.bytes : 0;
    return circuit.definition.needs.matrices_bytes + std::max(keys, first_key_bytes(circuit));
}

/// Whether the admitted circuits fit together, and the largest of their partitions beside them.
bool Budget::circuits_fit(const Circuit* newcomer, bool with_yielding, std::uint64_t freed_bytes) const {
    std::uint64_t bytes = 0, partition = 0, stranded = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        const bool counts = with_yielding ? circuit.has_room() : circuit.residence == Circuit::Residence::admitted;
        if (!counts && &circuit != newcomer) continue;
        bytes += footprint_bytes(circuit);
        partition = std::max(partition, partition_bytes(circuit));
        if (newcomer != nullptr && state_.is_stranded(circuit))
            stranded += state_.produced_segments(id) * state_.settings.segment_bytes;
    }
    return bytes + std::max(partition, stranded) - freed_bytes <= state_.settings.budget_bytes;
}

std::optional<Failure> Budget::check_fit_alone(const Circuit& circuit) const {
    const CircuitNeeds& needs = circuit.definition.needs;
    const std::uint64_t prover = first_key_bytes(circuit),
                        partition = partition_bytes(circuit) - circuit.largest_extra_bytes();
    const std::uint64_t total = prover + needs.matrices_bytes + partition;
    if (total <= state_.settings.budget_bytes) return std::nullopt;

    std::string parts = fmt::format("{} of matrices, {} for one partition", format_bytes(needs.matrices_bytes),
                                    format_bytes(partition));
    if (needs.checking_bytes > 0)
        parts += fmt::format(", {} for checking commitments", format_bytes(needs.checking_bytes));
    if (prover > needs.checking_bytes) {
        parts = fmt::format("{} of key, {} of working memory, {}", format_bytes(needs.key_bytes),
                            format_bytes(needs.working_bytes), parts);
    }
    return Failure{Fault::memory,
                   fmt::format("not enough memory: {} needs at least {} ({}), but the budget is {}. Free some "
                               "memory, or raise memory_budget in the configuration",
                               circuit.definition.key_name, format_bytes(total), parts,
                               format_bytes(state_.settings.budget_bytes)),
                   Reason::this_host};
}

/// A second worker takes the key only if that leaves room for every other circuit's first.
bool Budget::has_room_for_key(const Circuit& circuit, const Worker& worker) const {
    std::uint64_t bytes = host_bytes(circuit.definition.needs, worker);
    if (bytes == 0) return true;
    if (state_.holds_key(circuit)) {
        bytes += unloaded_key_bytes();
        for (const auto& [id, other] : state_.circuits)
            bytes += state_.is_stranded(other) ? state_.produced_segments(id) * state_.settings.segment_bytes : 0;
    }
    if (state_.is_stranded(circuit)) return promised_bytes() + bytes <= state_.settings.budget_bytes;

    return promised_bytes() + bytes + largest_partition_bytes() <= state_.settings.budget_bytes;
}

/// Whether the lease would take free segments from another node that uses them, beyond this node's share. Pools that
/// traded segments back and forth would have them pinned again and again.
bool Budget::outgrows_share(NodeId node, std::uint64_t count) const {
    const SegmentPool::Count own = pool_.on(node);
    const std::uint64_t wanted = own.leased + count;
    if (own.leased == 0 || own.leased == pool_.leased() || wanted <= own.all) return false;
    const std::uint64_t capacity = pool_capacity();
    if (pool_.size() + wanted - own.all <= capacity) return false;
    std::uint64_t here = 0, all = 0;
    for (const auto& [id, worker] : state_.workers) {
        if (!state_.can_prove(worker)) continue;
        ++all;
        here += worker.traits.node == node ? 1 : 0;
    }
    return wanted * all > capacity * here;
}

std::optional<JobCancelled> Budget::find_oversized_job(const Circuit& circuit) const {
    if (circuit.extras.empty()) return std::nullopt;
    std::uint64_t own = circuit.definition.needs.matrices_bytes + first_key_bytes(circuit);
    for (const auto& [id, copy] : state_.copies) own += id.circuit == circuit.definition.circuit ? id.bytes : 0;
    if (own + partition_bytes(circuit) <= state_.settings.budget_bytes) return std::nullopt;
    const JobId job = circuit.extras.rbegin()->second;
    const std::string message = fmt::format(
        "not enough memory: a partition of {} needs {}, but the budget is {}, of which {} is taken. {}, or raise "
        "memory_budget in the configuration",
        circuit.definition.key_name, format_bytes(partition_bytes(circuit)), format_bytes(state_.settings.budget_bytes),
        format_bytes(own),
        state_.jobs.at(job).is_produced() ? "Write packed vectors"
                                          : "That is for reading its large input. Submit a .wtns");
    return JobCancelled{job, {Fault::memory, message, Reason::this_host}};
}

bool Budget::try_reserve(std::uint64_t bytes) {
    trim_task_room();
    return reserved_bytes() + task_room_bytes_ + bytes <= state_.settings.budget_bytes &&
           pool_.shrink_to(pool_capacity(bytes));
}

/// The partitions ahead of this one must leave room for its witness and, on average, for its lease.
bool Budget::try_admit_witness(const Circuit& circuit, const Turn& turn) {
    const std::uint64_t segment_bytes = state_.settings.segment_bytes;
    const auto expected_lease_bytes = [segment_bytes](const Circuit& of) {
        const double share = of.writing_share.known() ? of.writing_share.mean() : 1;
        return static_cast<std::uint64_t>(share * of.definition.needs.segments * segment_bytes);
    };
    const std::uint64_t witness =
        circuit.witness_bytes() + state_.jobs.at(turn.job).partitions[turn.partition].extra_bytes;
    std::uint64_t bytes = reserved_bytes() + task_bytes() + witness + pool_.leased() * segment_bytes;
    if (bytes > state_.settings.budget_bytes) return false;
    if (turn.priority != Priority::critical) {
        bytes += critical_room_bytes() + expected_lease_bytes(circuit);
        for (const auto& [id, worker] : state_.workers) {
            for (const auto& [task_id, task] : worker.tasks) {
                if (worker.role != Role::synth || turn < task.turn) continue;
                bytes += expected_lease_bytes(state_.circuits.at(task.circuit));
                bytes -= task.lease.size() * segment_bytes;
            }
        }
        if (bytes > state_.settings.budget_bytes) return false;
    }
    task_room_bytes_ = std::max(task_room_bytes_, task_bytes() + witness);
    if (pool_.leased() > pool_capacity()) task_room_bytes_ = task_bytes() + witness;
    pool_.shrink_to(pool_capacity());
    return true;
}

std::optional<std::vector<SegmentId>> Budget::try_lease(const Turn& turn, NodeId node, std::uint64_t count) {
    const bool critical = turn.priority == Priority::critical;
    const Job& job = state_.jobs.at(turn.job);
    const auto fits = [&] { return pool_.leased() + count <= pool_capacity(critical ? 0 : critical_room_bytes()); };
    const bool has_slack = task_room_bytes_ > task_bytes() + state_.circuits.at(job.circuit).witness_bytes();
    if (!fits() && (critical || pool_.leased() == 0 || has_slack)) trim_task_room();
    return fits() ? pool_.lease(count, {job.user, node, job.is_produced()}, pool_capacity()) : std::nullopt;
}

}  // namespace millrace::scheduler
