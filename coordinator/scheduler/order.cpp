// A partition's place once it has left its circuit's queue. Strict order could starve an old job, so now and then one
// of its partitions is promoted to the rank that passed it.
#include <boost/range/adaptor/reversed.hpp>
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {
namespace {

/// Critical work gives way only when it has had the devices to itself for long.
constexpr std::uint64_t partitions_between_promotions = 16, critical_run_between_promotions = 64;

}  // namespace

/// The same user's partitions that have a due time and are not on a device, and that this one precedes. In turn.
std::vector<Turn> Scheduler::overtaken_by(const Turn& turn) const {
    std::vector<Turn> overtaken;
    const auto consider = [&](const Turn& other) {
        if (other.user == turn.user && other.priority == turn.priority && turn.precedes(other))
            overtaken.push_back(other);
    };
    const auto consider_if_current = [&](const TaskId& task) {
        const auto job = state_.jobs.find(task.job);
        if (job == state_.jobs.end()) return;
        if (const Partition& partition = job->second.partitions.at(task.partition); partition.attempt == task.attempt)
            consider(partition.turn);
    };
    for (const auto& [other, filled] : state_.filled) consider(other);
    for (const auto& [other, segments] : producers_waiting_) consider(other);
    for (const auto& [task, written] : state_.productions) consider_if_current(task);
    for (const auto& [id, worker] : state_.workers) {
        if (worker.role != Role::synth) continue;
        for (const auto& [task_id, task] : worker.tasks) consider_if_current(task_id);
    }
    std::sort(overtaken.begin(), overtaken.end());
    return overtaken;
}

/// The turn that the next partition of the circuit's queue would get now.
Turn Scheduler::next_turn(const Circuit& circuit) const {
    Turn turn = circuit.queue.next(shares_);
    if (const std::vector<Turn> overtaken = overtaken_by(turn); !overtaken.empty())
        turn.due_ms = overtaken.front().due_ms;
    return turn;
}

/// Books a time for the partition. If it overtakes others of its user's, each of them moves back by one booking, so
/// that a deadline changes the user's own order and takes nothing from anyone else.
Turn Scheduler::book_turn(Turn turn) {
    const std::vector<Turn> overtaken = overtaken_by(turn);
    Job& job = state_.jobs.at(turn.job);
    turn.due_ms = shares_.book(turn, pacer_.booked_ms(job.circuit));
    for (Turn other : overtaken | boost::adaptors::reversed) {
        std::swap(turn.due_ms, other.due_ms);
        change_turn(other);
    }
    return job.partitions.at(turn.partition).turn = turn;
}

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
            // Another user's partition is promoted even if it is older, or a long backlog would be searched to its end.
            const Turn& own = partition.turn;
            const bool is_ahead = own.user == started.user || own.priority != started.priority
                                      ? own.precedes(started)
                                      : own.deadline == Instant::min();
            if (partition.reached_device || with_producer || is_ahead) continue;
            return change_turn(
                {started.priority, Instant::min(), id, own.partition, arrival, own.user, started.due_ms});
        }
    }
}

/// Moves the partition that the turn names, wherever it is.
void Scheduler::change_turn(const Turn& turn) {
    Job& job = state_.jobs.at(turn.job);
    Partition& partition = job.partitions.at(turn.partition);
    const Turn old = std::exchange(partition.turn, turn);
    if (auto& queue = state_.circuits.at(job.circuit).queue; queue.erase(old)) queue.insert(turn);
    if (auto waiting = producers_waiting_.extract(old)) producers_waiting_.emplace(turn, waiting.mapped());
    if (auto filled = state_.filled.extract(old)) state_.filled.emplace(turn, std::move(filled.mapped()));
    for (auto& [id, worker] : state_.workers) {
        const auto task = worker.tasks.find({turn.job, turn.partition, partition.attempt});
        if (task != worker.tasks.end()) task->second.turn = turn;
    }
}

}  // namespace millrace::scheduler
