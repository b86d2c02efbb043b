// Which device proves each filled partition.
#include <algorithm>

#include "common/base/units.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

/// One pass over the filled partitions, in turn.
struct Scheduler::ProofPass {
    const Scheduler& scheduler;
    std::vector<std::pair<WorkerId, Worker*>> provers;
    /// A worker that an earlier partition is waiting for takes no later one.
    std::set<WorkerId> awaited;
    std::map<CircuitId, std::size_t> passed;
    std::map<NodeId, std::size_t> filled_for;

    [[nodiscard]] bool has_room(WorkerId id, const Worker& worker, bool alone) const {
        const bool exclusive = alone || (!worker.tasks.empty() && worker.tasks.begin()->second.alone);
        if (awaited.contains(id) || worker.tasks.size() >= (exclusive ? 1 : worker.traits.depth)) return false;
        // A worker's own queue ignores priorities, so only quick partitions may make it long.
        constexpr std::size_t short_queue = 3;
        constexpr double soon_ms = 50;
        if (worker.tasks.size() < short_queue) return true;
        double queued_ms = 0;
        for (const auto& [task_id, task] : worker.tasks) {
            const double ms = scheduler.pacer_.device_ms(task.circuit, task.home);
            queued_ms += ms > 0 ? ms : soon_ms;
        }
        return queued_ms < soon_ms;
    }

    [[nodiscard]] bool any_room() const {
        return std::any_of(provers.begin(), provers.end(),
                           [this](const auto& entry) { return has_room(entry.first, *entry.second, false); });
    }

    /// Summed over all workers that share the device. Each node's CPUs count as one.
    [[nodiscard]] std::size_t partitions_on(const Ready& place) const {
        std::size_t count = 0;
        for (const auto& [id, worker] : provers)
            count +=
                worker->traits.device == place.device && worker->traits.node == place.node ? worker->tasks.size() : 0;
        return count;
    }
};

/// False if a second opinion must wait for leases to end.
bool Scheduler::start_proofs() {
    std::set<Turn> deferred;
    while (const auto next = start_usual_proofs(deferred)) {
        if (!start_second_opinion(next->first, next->second)) deferred.insert(next->second);
    }
    return deferred.empty();
}

/// Stops at a partition that is due for a second opinion, since making room for that changes what is filled.
std::optional<std::pair<WorkerId, Turn>> Scheduler::start_usual_proofs(const std::set<Turn>& deferred) {
    ProofPass pass{*this};
    for (auto& [id, worker] : state_.workers) {
        if (state_.can_prove(worker) && worker.takes_work()) pass.provers.emplace_back(id, &worker);
    }
    if (!pass.any_room()) return std::nullopt;
    for (const auto& [turn, filled] : state_.filled) ++pass.filled_for[filled.home];

    std::vector<Turn> started;
    std::optional<std::pair<WorkerId, Turn>> second_opinion;
    for (auto entry = state_.filled.begin(); entry != state_.filled.end() && pass.any_room();) {
        const auto chosen =
            deferred.contains(entry->first) ? std::nullopt : choose_prover(entry->first, entry->second, pass);
        const JointPass joint = chosen ? plan_joint_pass(state_, *chosen, entry->first) : JointPass();
        if (!chosen || (joint.should_wait && !short_of_memory_ && !stopping_)) {
            ++pass.passed[entry->second.circuit];
            ++entry;
            continue;
        }
        if (second_opinion_bytes(entry->first, state_.workers.at(*chosen)) > 0) {
            second_opinion = {*chosen, entry->first};
            break;
        }
        --pass.filled_for[entry->second.home];
        started.push_back(entry->first);
        start_proof(*chosen, entry->first, std::move(entry->second), joint.companions);
        entry = state_.filled.erase(entry);
    }
    if (second_opinion) return second_opinion;
    for (const Turn& turn : started) prevent_starvation(turn);
    return std::nullopt;
}

/// What a GPU's worker takes of the host's memory if it is to prove the partition on the CPU.
std::uint64_t Scheduler::second_opinion_bytes(const Turn& turn, const Worker& worker) const {
    const Job& job = state_.jobs.at(turn.job);
    const CircuitNeeds& needs = state_.circuits.at(job.circuit).definition.needs;
    const bool on_cpu = job.partitions[turn.partition].history.needs_cpu_instead_of(worker.traits.device);
    return on_cpu ? needs.key_bytes + needs.working_bytes : 0;
}

bool Scheduler::start_second_opinion(WorkerId id, const Turn& turn) {
    const std::uint64_t bytes = second_opinion_bytes(turn, state_.workers.at(id));
    // Producers' partitions that await a second opinion as well can neither go first nor be given up.
    std::uint64_t kept = 0;
    for (const auto& [other, filled] : state_.filled) {
        const bool own = other.job == turn.job && other.partition == turn.partition;
        if (own || (filled.produced && second_opinion_bytes(other, state_.workers.at(id)) > 0))
            kept += filled.lease.size();
    }
    if (budget_.promised_bytes() + bytes + kept * state_.settings.segment_bytes > state_.settings.budget_bytes) {
        if (yield_idle_circuit()) return false;
        if (state_.jobs.at(turn.job).partitions[turn.partition].history.forgo_cpu()) return true;
        end_job(
            turn.job,
            Failure{Fault::memory,
                    fmt::format(
                        "the proof of {} is invalid. To tell a wrong witness from a faulty device "
                        "it must be proved again on the CPU, which needs {} that the memory budget lacks. Try the "
                        "witness with `millrace check`, or raise memory_budget in the configuration",
                        state_.jobs.at(turn.job).partitions[turn.partition].input.witness_name, format_bytes(bytes)),
                    Reason::this_host});
        return true;
    }
    auto filled = state_.filled.extract(turn);
    if (!make_room(bytes, state_.circuits.at(filled.mapped().circuit))) {
        state_.filled.insert(std::move(filled));
        return false;
    }
    start_proof(id, turn, std::move(filled.mapped()));
    budget_.trim_task_room();
    return true;
}

/// The best worker for the partition, unless that one is busy: a retry waits to go elsewhere, and any partition waits
/// for a device on its node that has its key, for as long as that costs nothing.
std::optional<WorkerId> Scheduler::choose_prover(const Turn& turn, const FilledPartition& filled,
                                                 ProofPass& pass) const {
    const Circuit& circuit = state_.circuits.at(filled.circuit);
    if (filled.produced && circuit.is_paused) return std::nullopt;
    const AttemptHistory& history = state_.jobs.at(turn.job).partitions[turn.partition].history;
    const auto on_device = [&](const auto& entry) {
        const Worker& worker = *entry.second;
        return worker.has(filled.circuit, Holding::State::resident) && !worker.holdings.at(filled.circuit).evicted;
    };
    const double holders = std::max<double>(std::count_if(pass.provers.begin(), pass.provers.end(), on_device), 1);

    struct Rank {
        unsigned aversion;
        bool wasteful, busy, lacks_key;
        std::size_t partitions;
        bool remote;
        WorkerId worker;

        [[nodiscard]] auto fields() const {
            return std::tie(aversion, wasteful, busy, lacks_key, partitions, remote, worker);
        }
    };
    std::optional<Rank> best;
    for (const auto& entry : pass.provers) {
        const WorkerId id = entry.first;
        const Worker& worker = *entry.second;
        const bool resident = worker.has(filled.circuit, Holding::State::resident);
        if (!resident && !worker.has(filled.circuit, Holding::State::loading)) continue;

        const std::size_t partitions = pass.partitions_on(worker.traits);
        const bool remote = worker.traits.node != filled.home, lacks_key = !on_device(entry);
        const bool would_idle = partitions == 0 && (!remote || pass.filled_for[worker.traits.node] == 0);
        // An idle device may as well load the key for all that is still to come.
        const std::size_t backlog = pass.passed[filled.circuit] + (would_idle ? circuit.queue.size() : 0);
        const double backlog_ms =
            (worker.traits.depth + backlog / holders) * pacer_.device_ms(filled.circuit, filled.home);
        const bool repeats_sums = filled.summed_by && filled.summed_by != id;
        const bool wasteful =
            ((remote || repeats_sums) && !would_idle) || (resident && lacks_key && backlog_ms < circuit.key_load_ms);
        const Rank rank{history.aversion({id, worker.traits.device}),
                        wasteful && (turn.priority != Priority::critical || lacks_key),
                        !resident || !pass.has_room(id, worker, history.runs_alone()),
                        lacks_key,
                        partitions,
                        remote,
                        id};
        if (!best || rank.fields() < best->fields()) best = rank;
    }
    if (!best) return std::nullopt;
    if (!best->busy) return best->worker;
    if (state_.workers.at(best->worker).has(filled.circuit, Holding::State::resident))
        pass.awaited.insert(best->worker);
    return std::nullopt;
}

/// Whether the other nodes' CPU workers are idle, and will stay so: they lack the key, or nothing else is unfinished.
bool Scheduler::may_use_all_nodes(const Worker& worker, CircuitId circuit) const {
    return worker.traits.device == cpu_device &&
           std::all_of(state_.workers.begin(), state_.workers.end(), [&](const auto& entry) {
               const Worker& other = entry.second;
               if (other.role != Role::gpu || other.traits.node == worker.traits.node) return true;
               return other.tasks.empty() &&
                      (unfinished_partitions_ == 1 || !other.has(circuit, Holding::State::resident));
           });
}

void Scheduler::start_proof(WorkerId id, const Turn& turn, FilledPartition filled,
                            const std::vector<Turn>& companions) {
    Worker& worker = state_.workers.at(id);
    Partition& partition = state_.jobs.at(turn.job).partitions[turn.partition];
    const TaskId task{turn.job, turn.partition, partition.attempt};
    const bool on_cpu = partition.history.needs_cpu_instead_of(worker.traits.device);
    partition.reached_device = true;
    shares_.advance_to(turn);
    state_.circuits.at(filled.circuit).has_been_served = true;
    if (!on_cpu) worker.holdings.at(filled.circuit).evicted = false;
    Prove order{
        task, filled.circuit, filled.lease, partition.input.blinding, on_cpu, filled.produced ? 0 : task.attempt};
    order.on_all_nodes = may_use_all_nodes(worker, filled.circuit);
    for (const Turn& other : companions) {
        FilledPartition& companion = state_.filled.at(other);
        companion.summed_by = id;
        order.upcoming.push_back({{other.job, other.partition, 0}, companion.lease, 0});
    }
    send(id, std::move(order));
    worker.tasks[task] = {.stage = Task::Stage::proving,
                          .turn = turn,
                          .circuit = filled.circuit,
                          .home = worker.traits.node,
                          .started = state_.now,
                          .lease = std::move(filled.lease),
                          .bytes = filled.bytes,
                          .held_bytes = second_opinion_bytes(turn, worker),
                          .on_cpu = on_cpu,
                          .alone = partition.history.runs_alone(),
                          .produced = filled.produced};
}

}  // namespace millrace::scheduler
