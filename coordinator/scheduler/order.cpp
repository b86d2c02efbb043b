// Strict order could starve an old job, so now and then one of its partitions is promoted to the rank that passed it.
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {
namespace {

/// Critical work gives way only when it has had the devices to itself for long.
constexpr std::uint64_t partitions_between_promotions = 16, critical_run_between_promotions = 64;

}  // namespace

/// Called for each partition that goes to a device.
void Scheduler::prevent_starvation(const Turn& started) {
    const bool critical = started.priority == Priority::critical;
    critical_run_ = critical ? critical_run_ + 1 : 0;
    if (critical ? critical_run_ % critical_run_between_promotions != 0
                 : ++started_proofs_ % partitions_between_promotions != 0) {
        return;
    }
    for (const auto& [arrival, id] : jobs_by_arrival_) {
        if (arrival >= started.arrival) return;
        Job& job = state_.jobs.at(id);
        for (Partition& partition : job.partitions) {
            // A producer may take its time, and must not use up every promotion meanwhile.
            const bool with_producer = job.is_produced() && !producers_waiting_.contains(partition.turn) &&
                                       !state_.filled.contains(partition.turn);
            if (partition.reached_device || with_producer || partition.turn < started) continue;
            return change_turn(job, partition,
                               {started.priority, Instant::min(), id, partition.turn.partition, arrival});
        }
    }
}

void Scheduler::change_turn(const Job& job, Partition& partition, const Turn& turn) {
    const Turn old = std::exchange(partition.turn, turn);
    if (auto& queue = state_.circuits.at(job.circuit).queue; queue.erase(old) > 0) queue.insert(turn);
    if (auto waiting = producers_waiting_.extract(old)) producers_waiting_.emplace(turn, waiting.mapped());
    if (auto filled = state_.filled.extract(old)) state_.filled.emplace(turn, std::move(filled.mapped()));
    for (auto& [id, worker] : state_.workers) {
        const auto task = worker.tasks.find({turn.job, turn.partition, partition.attempt});
        if (task != worker.tasks.end()) task->second.turn = turn;
    }
}

}  // namespace millrace::scheduler
