#include "coordinator/scheduler/pacer.hpp"

#include <algorithm>
#include <limits>

namespace millrace::scheduler {
namespace {

/// Fixed slots stop at this many filled partitions, since every event looks at them all.
constexpr std::size_t max_filled = 1024;

double timing_ms(const Proved& report, std::string_view name) {
    const auto found = std::find_if(report.timings.begin(), report.timings.end(),
                                    [name](const Timing& timing) { return timing.name == name; });
    return found == report.timings.end() ? 0 : found->ms;
}

}  // namespace

/// The supply of each node with a device that can take the circuit, the worst supplied first.
std::vector<Supply> Pacer::supplies(const Circuit& circuit, const Turn& turn) const {
    std::map<NodeId, Supply> nodes;
    std::size_t synthesisers = 0;
    for (const auto& [id, worker] : state_.workers) {
        synthesisers += worker.role == Role::synth ? 1 : 0;
        if (!state_.can_prove(worker) || !worker.takes_work() ||
            worker.has(circuit.definition.circuit, Holding::State::refused))
            continue;
        nodes[worker.traits.node].devices.insert(worker.traits.device);
        nodes[worker.traits.node].depth +=
            worker.traits.depth + worker.joint_partitions(circuit.definition.circuit, circuit.partition_bytes) - 1;
    }
    // Synthesis need not wait for a worker to start.
    if (nodes.empty()) nodes[any_node].depth = 1;

    const auto count = [&](NodeId home, CircuitId of) {
        const auto found = nodes.find(home);
        auto& [node, supply] = found != nodes.end() ? *found : *nodes.begin();
        ++supply.partitions;
        supply.device_ms += device_ms(of, node);
    };
    for (const auto& [id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.turn < turn && worker.state == Worker::State::serving) count(task.home, task.circuit);
        }
    }
    for (const auto& [task, written] : state_.productions) {
        // Synthesis cannot count on a producer, whose pace is its own.
        if (state_.jobs.contains(turn.job) && state_.jobs.at(turn.job).is_produced())
            count(written.home, written.circuit);
    }
    std::size_t filled = 0;
    for (auto entry = state_.filled.begin(); entry != state_.filled.end() && entry->first < turn && filled < max_filled;
         ++entry, ++filled) {
        count(entry->second.home, entry->second.circuit);
    }

    std::vector<Supply> result;
    for (auto& [node, supply] : nodes) {
        supply.node = node;
        const auto pace = paces_.find({circuit.definition.circuit, node});
        if (pace == paces_.end() || !pace->second.synthesis_ms.known() || !pace->second.device_ms.known()) {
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
        supply.wanted = (supply.due || state_.settings.synthesis_slots != 0) && filled < max_filled;
        result.push_back(std::move(supply));
    }
    std::stable_sort(result.begin(), result.end(), [](const Supply& left, const Supply& right) {
        return std::pair(left.lasts_ms(), left.partitions_each()) <
               std::pair(right.lasts_ms(), right.partitions_each());
    });
    return result;
}

/// The process that should start the partition now, if any, and the node whose devices it is for.
std::optional<std::pair<WorkerId, NodeId>> Pacer::place_synthesis(const Circuit& circuit, const Turn& turn) {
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

/// Whether an idle process can take such work. The last one is reserved for critical work if it is a spare, or if
/// critical work is expected.
bool Pacer::has_synthesiser_for(bool critical) const {
    std::size_t all = 0, idle = 0;
    for (const auto& [id, worker] : state_.workers) {
        all += worker.role == Role::synth && worker.takes_work() ? 1 : 0;
        idle += worker.can_synthesise() ? 1 : 0;
    }
    const bool expected = state_.settings.spare_synthesiser ||
                          std::any_of(state_.circuits.begin(), state_.circuits.end(),
                                      [](const auto& entry) { return entry.second.expects_critical; });
    return idle > (!critical && expected && all > 1 ? 1 : 0);
}

/// An idle process of the node, if its limit allows one more. For critical work, only other critical work counts.
std::optional<WorkerId> Pacer::find_synthesiser(NodeId node, bool critical, bool overdue) {
    std::optional<WorkerId> idle;
    unsigned running = 0;
    for (const auto& [id, worker] : state_.workers) {
        if (worker.role != Role::synth || !worker.takes_work() || worker.traits.node != node) continue;
        if (!idle && worker.can_synthesise()) idle = id;
        for (const auto& [task_id, task] : worker.tasks)
            running += !critical || task.turn.priority == Priority::critical ? 1 : 0;
    }
    if (running < synthesis_limit(node)) return has_synthesiser_for(critical) ? idle : std::nullopt;
    if (overdue && running > 0) nodes_.at(node).limit.note_starved();
    return std::nullopt;
}

/// Does not count the spare process.
unsigned Pacer::synthesisers_on(NodeId node) const {
    const unsigned count = std::count_if(state_.workers.begin(), state_.workers.end(), [node](const auto& entry) {
        const Worker& worker = entry.second;
        return worker.role == Role::synth && worker.takes_work() && worker.traits.node == node;
    });
    return state_.settings.spare_synthesiser && count > 1 ? count - 1 : count;
}

unsigned Pacer::synthesis_limit(NodeId node) const {
    const unsigned processes = synthesisers_on(node);
    if (processes == 0 || state_.settings.synthesis_slots != 0)
        return std::min(processes, state_.settings.synthesis_slots);
    return nodes_.at(node).limit.value(processes);
}

std::optional<Demand> Pacer::demand_for(CircuitId id) const {
    // For partitions quicker than this, a round trip to the database would keep a device waiting.
    constexpr double quick_ms = 20;
    const Circuit& circuit = state_.circuits.at(id);
    for (const Priority priority : {Priority::low, Priority::normal, Priority::high, Priority::critical}) {
        const Turn last{.priority = priority, .due_ms = std::numeric_limits<double>::infinity()};
        if (circuit.queue.highest_priority() >= priority) continue;
        std::size_t partitions = 0;
        for (const Supply& supply : supplies(circuit, last)) {
            if (!supply.due || supply.devices.empty()) continue;
            // One for each device at a time, so that hosts take turns at a job's partitions.
            const double ms = device_ms(id, supply.node);
            const std::size_t room = supply.depth + 1 - std::min(supply.depth, supply.partitions);
            partitions += ms > 0 && ms < quick_ms ? room : supply.devices.size();
        }
        if (partitions > 0) return Demand{priority, static_cast<std::uint32_t>(partitions)};
    }
    return std::nullopt;
}

void Pacer::measure_proof(const Worker& worker, const Task& task, const Proved& report) {
    if (task.on_cpu) return;
    // Partitions overlap on a device, so each costs it the time since the one before ended.
    Instant& last = last_proofs_[{worker.traits.device, worker.traits.node}];
    const double busy_ms = state_.ms_since(std::max(std::exchange(last, state_.now), task.started));
    Pace& pace = paces_[{task.circuit, task.home}];
    pace.device_ms.add(std::max(busy_ms - timing_ms(report, "key_reload"), 0.0));

    const double upload_ms = timing_ms(report, "upload");
    const auto node = nodes_.find(task.home);
    if (upload_ms <= 0 || node == nodes_.end()) return;
    const double rate = task.bytes / upload_ms;
    // The best rate decays, so that one false reading does not set the standard for ever.
    pace.best_upload_bytes_per_ms = std::max(rate, pace.best_upload_bytes_per_ms * 0.9999);
    const bool work_waits = std::any_of(state_.filled.begin(), state_.filled.end(),
                                        [&](const auto& entry) { return entry.second.home == task.home; });
    node->second.limit.record_upload(work_waits && rate < pace.best_upload_bytes_per_ms / 2 &&
                                     timing_ms(report, "input_wait") > busy_ms / 20);
}

double Pacer::device_ms(CircuitId circuit, NodeId node) const {
    const auto found = paces_.find({circuit, node});
    return found == paces_.end() ? 0 : found->second.device_ms.mean();
}

double Pacer::booked_ms(CircuitId circuit) const {
    constexpr double unmeasured_ms = 1, least_ms = 0.01;
    for (auto pace = paces_.lower_bound({circuit, any_node}); pace != paces_.end() && pace->first.first == circuit;
         ++pace) {
        if (pace->second.device_ms.known()) return std::max(pace->second.device_ms.mean(), least_ms);
    }
    return unmeasured_ms;
}

void Pacer::advance_clock(double ms) {
    for (const auto& [id, worker] : state_.workers) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.stage == Task::Stage::reading || task.stage == Task::Stage::writing)
                nodes_.at(worker.traits.node).work_ms += ms;
        }
    }
}

std::optional<SynthesisLimit::Reason> Pacer::measure_synthesis(NodeId node, const Task& task) {
    const double whole_ms = state_.ms_since(task.started), active_ms = whole_ms - task.lease_wait_ms;
    paces_[{task.circuit, task.home}].synthesis_ms.add(active_ms);
    if (active_ms <= 0 || state_.settings.synthesis_slots != 0) return std::nullopt;
    const double concurrency = (nodes_.at(node).work_ms - task.node_work_ms) / whole_ms;
    return nodes_.at(node).limit.record_synthesis(task.circuit, concurrency, active_ms, synthesisers_on(node));
}

}  // namespace millrace::scheduler
