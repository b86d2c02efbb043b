// Jobs whose clients write the segments. Those are the only copy, so a partition keeps its lease until it is proved.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const LeaseWanted& event) {
    Partition* partition = current_partition(event.task);
    if (partition == nullptr) return;
    Circuit& circuit = state_.circuits.at(state_.jobs.at(event.task.job).circuit);
    const std::uint64_t bytes = event.segments * state_.settings.segment_bytes;
    circuit.set_extra_bytes(*partition,
                            bytes - std::min(bytes, budget_.partition_bytes(circuit) - circuit.largest_extra_bytes()));
    producers_waiting_[book_turn(partition->turn)] = event.segments;
    mark("LEASE_WAIT", event.task, "");
}

void Scheduler::handle(const Committed& event) {
    auto entry = state_.productions.extract(event.task);
    if (!entry) return;
    FilledPartition& written = entry.mapped();
    const Partition* partition = current_partition(event.task);
    const std::size_t used = partition != nullptr ? event.segments : 0;
    budget_.pool().release(std::span(written.lease).subspan(used));
    if (partition == nullptr) return;
    written.lease.resize(used);
    written.bytes = state_.circuits.at(written.circuit).partition_bytes = event.bytes;
    written.since = state_.now;
    state_.filled[partition->turn] = std::move(written);
    mark("SYNTH_END", event.task, "bytes={}", event.bytes);
    mark("GPU_QUEUE", event.task, "");
}

void Scheduler::handle(const ProducerLeft& event) {
    if (const auto entry = state_.productions.extract(event.task)) budget_.pool().retire(entry.mapped().lease);
}

void Scheduler::handle(const LeaseFailed& event) {
    const auto entry = state_.productions.extract(event.task);
    if (!entry) return;
    budget_.pool().retire(entry.mapped().lease);
    const Partition* partition = current_partition(event.task);
    if (partition == nullptr) return;
    if (!waits_out(event.failure)) return end_job(event.task.job, event.failure);
    producers_waiting_[partition->turn] = entry.mapped().lease.size();
    pause(state_.circuits.at(entry.mapped().circuit), event.failure);
}

/// False if the partition must wait, and all later ones behind it.
bool Scheduler::lease_to_producer(const Turn& turn, std::set<NodeId>& full_nodes) {
    const Job& job = state_.jobs.at(turn.job);
    const Circuit& circuit = state_.circuits.at(job.circuit);
    const std::uint64_t count = producers_waiting_.at(turn);

    // Partitions that cannot be given up must leave a process and room for the keys that they will wait for.
    if (circuit.definition.needs_decoding && circuit.matrices != Circuit::Matrices::built) return true;
    if (!budget_.knows_provers() && state_.circuits.size() > 1) return true;
    const std::uint64_t to_come = budget_.promised_bytes() + budget_.unloaded_key_bytes();
    if (to_come > budget_.reserved_bytes() &&
        to_come + (budget_.pool().leased() + count) * state_.settings.segment_bytes > state_.settings.budget_bytes)
        return true;

    const NodeId node = pacer_.supplies(circuit, turn).front().node;
    auto lease = take_lease(turn, node, count, full_nodes);
    if (!lease) return !lease_refused_;
    const TaskId task{turn.job, turn.partition, 0};
    producers_waiting_.erase(turn);
    commands_.emplace_back(GrantLease{{task, *lease, node}});
    state_.productions[task] = {.circuit = job.circuit, .home = node, .lease = std::move(*lease), .produced = true};
    mark("LEASE", task, "segments={},node={}", count, node);
    mark("SYNTH_START", task, "node={}", node);
    return true;
}

/// The last resort of `make_room`: fails a producer's job whose partitions wait for a key that waits for their memory.
bool Scheduler::fail_stranded_producer(std::uint64_t wanted_bytes) {
    const auto will_be_proved = [this](CircuitId circuit) {
        const auto awaits_copy = [this](WorkerId worker) {
            return std::any_of(state_.copies.begin(), state_.copies.end(), [worker](const auto& copy) {
                return !copy.second.reserved && copy.second.waiters.contains(worker);
            });
        };
        return state_.circuits.at(circuit).matrices == Circuit::Matrices::building ||
               std::any_of(state_.workers.begin(), state_.workers.end(), [&](const auto& entry) {
                   return entry.second.has(circuit, Holding::State::resident) ||
                          (entry.second.has(circuit, Holding::State::loading) && !awaits_copy(entry.first));
               });
    };
    const auto will_free_memory = [](const auto& entry) {
        return entry.second.state == Worker::State::exiting && !entry.second.holdings.empty();
    };
    if (std::any_of(state_.workers.begin(), state_.workers.end(), will_free_memory)) return false;
    std::uint64_t bytes = budget_.reserved_bytes() + wanted_bytes;
    std::optional<JobId> last;
    for (const auto& [turn, filled] : state_.filled) {
        if (!filled.produced || will_be_proved(filled.circuit)) continue;
        bytes += filled.lease.size() * state_.settings.segment_bytes;
        last = turn.job;
    }
    if (!last || bytes <= state_.settings.budget_bytes) return false;
    end_job(*last, Failure{Fault::memory,
                           "the job's partitions took the memory that a key needed in order to load. "
                           "Produce the job again, or raise memory_budget in the configuration",
                           Reason::this_host});
    return true;
}

}  // namespace millrace::scheduler
