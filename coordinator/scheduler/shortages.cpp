// A temporary shortage fails no job. The circuit pauses, and tries again at each tick.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

bool Scheduler::waits_out(const Failure& failure) const {
    return state_.settings.waits_for_host && owner_of(failure) == Owner::moment;
}

/// A key that has never loaded may be too large for any device here, and whoever adds it should hear so.
bool Scheduler::load_waits_out(const Circuit& circuit, const Failure& failure) const {
    return waits_out(failure) && (circuit.has_loaded() || (circuit.jobs > 0 && failure.fault != Fault::memory));
}

void Scheduler::pause(Circuit& circuit, const Failure& failure) {
    circuit.is_paused = true;
    if (std::exchange(circuit.shortage, failure.message).empty())
        commands_.emplace_back(Warn{"jobs wait for the host: " + failure.message});
}

/// The next partition may not need what this one lacks, so one that fails again lets the others have the next tick.
void Scheduler::retry_later(Partition& partition, const Failure& failure) {
    constexpr unsigned ticks_aside = 2;
    Circuit& circuit = state_.circuits.at(state_.jobs.at(partition.turn.job).circuit);
    pause(circuit, failure);
    requeue(partition.turn);
    if (std::exchange(partition.has_waited, true) && circuit.queue.size() > 1 && circuit.queue.erase(partition.turn))
        set_aside_[{partition.turn.job, partition.turn.partition}] = ticks_aside;
}

void Scheduler::end_pauses() {
    for (auto& [id, circuit] : state_.circuits) {
        circuit.is_paused = false;
        if (!circuit.is_needed()) circuit.shortage.clear();
    }
    for (auto entry = set_aside_.begin(); entry != set_aside_.end();) {
        if (--entry->second > 0) {
            ++entry;
            continue;
        }
        if (const auto job = state_.jobs.find(entry->first.first); job != state_.jobs.end())
            state_.circuits.at(job->second.circuit).queue.insert(job->second.partitions.at(entry->first.second).turn);
        entry = set_aside_.erase(entry);
    }
}

bool Scheduler::is_held_up(JobId id) const {
    const auto job = state_.jobs.find(id);
    if (job == state_.jobs.end()) return false;
    const Circuit& circuit = state_.circuits.at(job->second.circuit);
    return (circuit.failure || !circuit.shortage.empty()) && !is_in_hand(id);
}

std::string Scheduler::waiting_for(Instant now) const {
    if (const auto outage = state_.health.outage(now); outage && !state_.jobs.empty()) return outage->message;
    for (const auto& [id, circuit] : state_.circuits) {
        if (circuit.failure && circuit.jobs > 0) return circuit.failure->message;
        if (!circuit.is_needed()) continue;
        if (!circuit.shortage.empty()) return circuit.shortage;
        if (circuit.residence == Circuit::Residence::waiting)
            return fmt::format("{} waits for its turn in the memory budget", circuit.definition.key_name);
    }
    return "";
}

}  // namespace millrace::scheduler
