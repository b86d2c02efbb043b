#include "coordinator/scheduler/joint_pass.hpp"

#include <algorithm>

namespace millrace::scheduler {
namespace {

/// A device that has nothing else queued waits about as long as a pass takes, and a busy one for a few partitions.
constexpr double max_idle_ms = 1000, max_busy_ms = 10'000;

/// Partitions of a lower priority are not worth waiting for.
bool more_are_coming(const State& state, CircuitId id, Priority priority) {
    const Circuit& circuit = state.circuits.at(id);
    if (circuit.may_start_work() && circuit.queue.highest_priority() >= priority) return true;
    const auto counts = [&](const auto& entry) {
        const auto job = state.jobs.find(entry.first.job);
        return entry.second.circuit == id && job != state.jobs.end() &&
               job->second.partitions.at(entry.first.partition).turn.priority >= priority;
    };
    return std::any_of(state.productions.begin(), state.productions.end(), counts) ||
           std::any_of(state.workers.begin(), state.workers.end(), [&](const auto& entry) {
               return entry.second.role == Role::synth &&
                      std::any_of(entry.second.tasks.begin(), entry.second.tasks.end(), counts);
           });
}

double patience_ms(const Worker& worker, const Turn& turn) {
    if (turn.deadline != Instant::max()) return 0;
    // Lesser work that overtakes the partition must not be what prolongs its wait.
    const auto ahead = std::count_if(worker.tasks.begin(), worker.tasks.end(),
                                     [&](const auto& entry) { return entry.second.turn.priority >= turn.priority; });
    return ahead > 1 ? max_busy_ms : max_idle_ms;
}

}  // namespace

JointPass plan_joint_pass(const State& state, WorkerId id, const Turn& turn) {
    const Worker& worker = state.workers.at(id);
    const FilledPartition& first = state.filled.at(turn);
    const std::size_t most = worker.joint_partitions(first.circuit, first.bytes);
    // A second attempt must owe nothing to another partition's, and critical work waits for no other.
    const auto is_first_attempt = [&](const Turn& of) {
        return state.jobs.at(of.job).partitions[of.partition].attempt == 0;
    };
    if (most == 1 || first.summed_by == id || !is_first_attempt(turn) || turn.priority == Priority::critical) return {};

    JointPass pass;
    std::set<WorkerId> supplied;
    for (const auto& [other, filled] : state.filled) {
        if (filled.circuit != first.circuit) continue;
        if (filled.summed_by && state.workers.contains(*filled.summed_by)) {
            supplied.insert(*filled.summed_by);
        } else if (turn < other && is_first_attempt(other) &&
                   worker.joint_partitions(filled.circuit, filled.bytes) > 1) {
            pass.companions.push_back(other);
        }
    }
    // Other devices that have nothing summed get an equal share.
    const std::size_t devices = std::count_if(state.workers.begin(), state.workers.end(), [&](const auto& entry) {
        return entry.first == id ||
               (!supplied.contains(entry.first) && state.can_prove(entry.second) && entry.second.takes_work() &&
                entry.second.has(first.circuit, Holding::State::resident));
    });
    const std::size_t share = std::min(most, (pass.companions.size() + devices) / devices);
    pass.companions.resize(share - 1);
    pass.should_wait = share < most && state.ms_since(first.since) < patience_ms(worker, turn) &&
                       more_are_coming(state, first.circuit, turn.priority);
    return pass;
}

}  // namespace millrace::scheduler
