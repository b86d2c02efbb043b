// When each synthesis starts, and where. A partition that starts now reaches a device one synthesis later, so it starts
// when the work ahead of it would keep that node's devices busy for little longer than that.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

/// Fixed slots stop at this many filled partitions, since every event looks at them all.
constexpr std::size_t max_filled = 1024;

/// False if the budget holds back a partition that is due.
bool Scheduler::start_synthesis() {
    for (bool started = true; std::exchange(started, false);) {
        std::map<Turn, Circuit*> heads;
        for (auto& [id, circuit] : circuits_) {
            if (!circuit.queue.empty() && circuit.matrices == Circuit::Matrices::built && circuit.may_start_work())
                heads[*circuit.queue.begin()] = &circuit;
        }
        for (const auto& [turn, circuit] : heads) {
            const auto place = place_synthesis(*circuit, turn);
            if (!place) continue;
            if (!admit(*circuit, turn)) return false;
            start_synthesis(*circuit, turn, place->first, place->second);
            started = true;
            break;
        }
    }
    return true;
}

/// For each node with a device that can take the circuit, the worst supplied first.
std::vector<Supply> Scheduler::supplies(const Circuit& circuit, const Turn& turn) const {
    std::map<NodeId, Supply> nodes;
    std::size_t synthesisers = 0;
    for (const auto& [id, worker] : workers_) {
        synthesisers += worker.role == Role::synth ? 1 : 0;
        if (!can_prove(worker) || !worker.takes_work() ||
            worker.has(circuit.definition.circuit, Holding::State::refused))
            continue;
        nodes[worker.traits.node].devices.insert(worker.traits.device);
        nodes[worker.traits.node].depth += worker.traits.depth;
    }
    // Synthesis need not wait for a worker to start.
    if (nodes.empty()) nodes[any_node].depth = 1;

    const auto count = [&](NodeId home, CircuitId of) {
        const auto found = nodes.find(home);
        auto& [node, supply] = found != nodes.end() ? *found : *nodes.begin();
        ++supply.partitions;
        supply.device_ms += circuits_.at(of).device_ms(node);
    };
    for (const auto& [id, worker] : workers_) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.turn < turn && worker.state == Worker::State::serving) count(task.home, task.circuit);
        }
    }
    for (const auto& [task, written] : productions_) {
        // Synthesis cannot count on a producer, whose pace is its own.
        if (jobs_.contains(turn.job) && jobs_.at(turn.job).produced) count(written.home, written.circuit);
    }
    std::size_t filled = 0;
    for (auto entry = filled_.begin(); entry != filled_.end() && entry->first < turn && filled < max_filled;
         ++entry, ++filled) {
        count(entry->second.home, entry->second.circuit);
    }

    std::vector<Supply> result;
    for (auto& [node, supply] : nodes) {
        supply.node = node;
        const auto pace = circuit.paces.find(node);
        if (pace == circuit.paces.end() || !pace->second.synthesis_ms.known() || !pace->second.device_ms.known()) {
            supply.due = supply.partitions < supply.depth + std::max(synthesis_limit(node), 1U);
            supply.overdue = supply.partitions < supply.devices.size();
        } else {
            const Estimate& synthesis_ms = pace->second.synthesis_ms;
            const double margin_ms = 3 * synthesis_ms.deviation() + 2 * pace->second.device_ms.mean();
            // One synthesis that stalled must not fill the host.
            const bool bounded = supply.partitions < 2 * (supply.depth + synthesisers);
            supply.due =
                supply.partitions <= supply.depth || (bounded && supply.lasts_ms() < synthesis_ms.mean() + margin_ms);
            supply.overdue = bounded && supply.lasts_ms() < synthesis_ms.mean() + margin_ms / 2;
        }
        supply.wanted = (supply.due || settings_.synthesis_slots != 0) && filled < max_filled;
        result.push_back(std::move(supply));
    }
    std::stable_sort(result.begin(), result.end(), [](const Supply& left, const Supply& right) {
        return std::pair(left.lasts_ms(), left.partitions_each()) <
               std::pair(right.lasts_ms(), right.partitions_each());
    });
    return result;
}

NodeId Scheduler::neediest_node(const Circuit& circuit, const Turn& turn) const {
    return supplies(circuit, turn).front().node;
}

/// The process that should start the partition now, if any, and the node whose devices it is for.
std::optional<std::pair<WorkerId, NodeId>> Scheduler::place_synthesis(const Circuit& circuit, const Turn& turn) {
    const bool critical = turn.priority == Priority::critical;

    const std::vector<Supply> all = supplies(circuit, turn);
    for (const Supply& supply : all) {
        if (!supply.wanted) continue;
        if (const auto worker = find_synthesiser(supply.node, critical, supply.overdue))
            return {{*worker, supply.node}};
    }
    for (const Supply& supply : all) {
        if (!supply.wanted || !(supply.overdue || critical || synthesis_limit(supply.node) == 0)) continue;
        for (const auto& [node, record] : nodes_) {
            if (const auto worker = find_synthesiser(node, critical, supply.overdue)) return {{*worker, supply.node}};
        }
    }
    return std::nullopt;
}

/// Whether a process is idle that such work may take. The last one is kept for critical work, if it is there for that
/// or such work is expected.
bool Scheduler::has_synthesiser_for(bool critical) const {
    std::size_t all = 0, idle = 0;
    for (const auto& [id, worker] : workers_) {
        all += worker.role == Role::synth && worker.takes_work() ? 1 : 0;
        idle += can_synthesise(worker) ? 1 : 0;
    }
    const bool expected =
        settings_.spare_synthesiser || std::any_of(circuits_.begin(), circuits_.end(),
                                                   [](const auto& entry) { return entry.second.expects_critical; });
    return idle > (!critical && expected && all > 1 ? 1 : 0);
}

/// An idle process of the node, if its limit allows one more. Against critical work only critical work counts.
std::optional<WorkerId> Scheduler::find_synthesiser(NodeId node, bool critical, bool overdue) {
    std::optional<WorkerId> idle;
    unsigned running = 0;
    for (const auto& [id, worker] : workers_) {
        if (worker.role != Role::synth || !worker.takes_work() || worker.traits.node != node) continue;
        if (!idle && can_synthesise(worker)) idle = id;
        for (const auto& [task_id, task] : worker.tasks)
            running += !critical || task.turn.priority == Priority::critical ? 1 : 0;
    }
    if (running < synthesis_limit(node)) return has_synthesiser_for(critical) ? idle : std::nullopt;
    if (overdue && running > 0) nodes_.at(node).limit.note_starved();
    return std::nullopt;
}

/// Less the spare one.
unsigned Scheduler::synthesisers_on(NodeId node) const {
    const unsigned count = std::count_if(workers_.begin(), workers_.end(), [node](const auto& entry) {
        const Worker& worker = entry.second;
        return worker.role == Role::synth && worker.takes_work() && worker.traits.node == node;
    });
    return settings_.spare_synthesiser && count > 1 ? count - 1 : count;
}

unsigned Scheduler::synthesis_limit(NodeId node) const {
    const unsigned processes = synthesisers_on(node);
    if (processes == 0 || settings_.synthesis_slots != 0) return std::min(processes, settings_.synthesis_slots);
    return nodes_.at(node).limit.value(processes);
}

void Scheduler::start_synthesis(Circuit& circuit, const Turn& turn, WorkerId id, NodeId home) {
    // Someone is waiting for it by the clock, or devices have nothing ahead of it.
    const bool urgent =
        !circuit.definition.filecoin.empty() && (turn.priority >= Priority::high || turn.deadline != Instant::max() ||
                                                 supplies(circuit, turn).front().partitions == 0);
    circuit.queue.erase(turn);
    Worker& worker = workers_.at(id);
    const Partition& partition = jobs_.at(turn.job).partitions[turn.partition];
    const TaskId task{turn.job, turn.partition, partition.attempt};
    const CircuitId circuit_id = circuit.definition.circuit;
    const std::string& witness = partition.input.witness_name;
    worker.tasks[task] = {.stage = partition.needs_diagnosis ? Task::Stage::diagnosing : Task::Stage::reading,
                          .turn = turn,
                          .circuit = circuit_id,
                          .home = home,
                          .started = now_,
                          .node_work_ms = nodes_.at(worker.traits.node).work_ms,
                          .segments = circuit.definition.needs.segments,
                          .held_bytes = circuit.witness_bytes() + partition.extra_bytes};
    if (circuit.definition.is_setup) return send(id, gather(circuit, task, worker.tasks[task]));
    send(id, partition.needs_diagnosis ? Order{Diagnose{task, circuit_id, witness}}
                                       : Order{Synthesise{task, circuit_id, witness, settings_.packed, urgent,
                                                          std::nullopt, partition.extra_bytes}});
}

}  // namespace millrace::scheduler
