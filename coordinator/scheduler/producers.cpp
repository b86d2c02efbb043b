// Jobs whose clients write the segments. Those are the only copy, so a partition keeps its lease until it is proved.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const LeaseWanted& event) {
    Partition* partition = current_partition(event.task);
    if (partition == nullptr) return;
    Circuit& circuit = circuits_.at(jobs_.at(event.task.job).circuit);
    const std::uint64_t bytes = event.segments * settings_.segment_bytes;
    circuit.set_extra_bytes(*partition,
                            bytes - std::min(bytes, partition_bytes(circuit) - circuit.largest_extra_bytes()));
    producers_waiting_[partition->turn] = event.segments;
    mark("LEASE_WAIT", event.task, "");
}

void Scheduler::handle(const Committed& event) {
    auto entry = productions_.extract(event.task);
    if (!entry) return;
    FilledPartition& written = entry.mapped();
    const Partition* partition = current_partition(event.task);
    const std::size_t used = partition != nullptr ? event.segments : 0;
    pool_.release(std::span(written.lease).subspan(used));
    if (partition == nullptr) return;
    written.lease.resize(used);
    written.bytes = event.bytes;
    filled_[partition->turn] = std::move(written);
    mark("SYNTH_END", event.task, "bytes={}", event.bytes);
    mark("GPU_QUEUE", event.task, "");
}

void Scheduler::handle(const ProducerLeft& event) {
    if (const auto entry = productions_.extract(event.task)) pool_.retire(entry.mapped().lease);
}

void Scheduler::handle(const LeaseFailed& event) {
    const auto entry = productions_.extract(event.task);
    if (!entry) return;
    pool_.retire(entry.mapped().lease);
    const Partition* partition = current_partition(event.task);
    if (partition == nullptr) return;
    if (!waits_out(event.failure)) return end_job(event.task.job, event.failure);
    producers_waiting_[partition->turn] = entry.mapped().lease.size();
    pause(circuits_.at(entry.mapped().circuit), event.failure);
}

/// False if the partition must wait, and all later ones behind it.
bool Scheduler::lease_to_producer(const Turn& turn, std::set<NodeId>& full_nodes) {
    const Job& job = jobs_.at(turn.job);
    const Circuit& circuit = circuits_.at(job.circuit);
    const std::uint64_t count = producers_waiting_.at(turn);

    // Partitions that cannot be given up must leave a process and room for the keys that they will wait for.
    if (circuit.definition.needs_decoding && circuit.matrices != Circuit::Matrices::built) return true;
    if (!has_cpu_ && !has_gpu_ && circuits_.size() > 1) return true;
    const std::uint64_t to_come = promised_bytes() + unloaded_key_bytes();
    if (to_come > reserved_bytes() &&
        to_come + (pool_.leased() + count) * settings_.segment_bytes > settings_.budget_bytes)
        return true;

    const NodeId node = neediest_node(circuit, turn);
    auto lease = take_lease(turn, node, count, full_nodes);
    if (!lease) return !lease_refused_;
    const TaskId task{turn.job, turn.partition, 0};
    producers_waiting_.erase(turn);
    commands_.emplace_back(GrantLease{{task, *lease, node}});
    productions_[task] = {.circuit = job.circuit, .home = node, .lease = std::move(*lease), .produced = true};
    mark("LEASE", task, "segments={},node={}", count, node);
    mark("SYNTH_START", task, "node={}", node);
    return true;
}

/// Those that producers are writing, or have written and no device has.
std::uint64_t Scheduler::produced_segments(CircuitId circuit) const {
    std::uint64_t count = 0;
    for (const auto& [task, written] : productions_) count += written.circuit == circuit ? written.lease.size() : 0;
    for (const auto& [turn, filled] : filled_)
        count += filled.produced && filled.circuit == circuit ? filled.lease.size() : 0;
    return count;
}

/// The last resort of `make_room`: fails a producer's job whose partitions wait for a key that waits for their memory.
bool Scheduler::fail_stranded_producer(std::uint64_t wanted_bytes) {
    const auto will_be_proved = [this](CircuitId circuit) {
        const auto awaits_copy = [this](WorkerId worker) {
            return std::any_of(copies_.begin(), copies_.end(), [worker](const auto& copy) {
                return !copy.second.reserved && copy.second.waiters.contains(worker);
            });
        };
        return circuits_.at(circuit).matrices == Circuit::Matrices::building ||
               std::any_of(workers_.begin(), workers_.end(), [&](const auto& entry) {
                   return entry.second.has(circuit, Holding::State::resident) ||
                          (entry.second.has(circuit, Holding::State::loading) && !awaits_copy(entry.first));
               });
    };
    const auto will_free_memory = [](const auto& entry) {
        return entry.second.state == Worker::State::exiting && !entry.second.holdings.empty();
    };
    if (std::any_of(workers_.begin(), workers_.end(), will_free_memory)) return false;
    std::uint64_t bytes = reserved_bytes() + wanted_bytes;
    std::optional<JobId> last;
    for (const auto& [turn, filled] : filled_) {
        if (!filled.produced || will_be_proved(filled.circuit)) continue;
        bytes += filled.lease.size() * settings_.segment_bytes;
        last = turn.job;
    }
    if (!last || bytes <= settings_.budget_bytes) return false;
    end_job(*last, Failure{Fault::memory,
                           "the job's partitions took the memory that a key needed in order to load. "
                           "Produce the job again, or raise memory_budget in the configuration",
                           Reason::this_host});
    return true;
}

}  // namespace millrace::scheduler
