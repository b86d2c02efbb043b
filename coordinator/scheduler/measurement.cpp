// What pacing learns from the work that ends.
#include <algorithm>
#include <array>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {
namespace {

double timing_ms(const Proved& report, std::string_view name) {
    const auto found = std::find_if(report.timings.begin(), report.timings.end(),
                                    [name](const Timing& timing) { return timing.name == name; });
    return found == report.timings.end() ? 0 : found->ms;
}

}  // namespace

void Scheduler::advance_clock(Instant now) {
    const Instant before = std::exchange(now_, now);
    for (const auto& [id, worker] : workers_) {
        for (const auto& [task_id, task] : worker.tasks) {
            if (task.stage != Task::Stage::reading && task.stage != Task::Stage::writing) continue;
            nodes_.at(worker.traits.node).work_ms += ms_since(before);
        }
    }
}

void Scheduler::measure_synthesis(const Worker& worker, const Task& task) {
    Circuit& circuit = circuits_.at(task.circuit);
    const double whole_ms = ms_since(task.started), active_ms = whole_ms - task.lease_wait_ms;
    circuit.paces[task.home].synthesis_ms.add(active_ms);
    if (active_ms <= 0) return;
    circuit.writing_share.add(ms_since(task.stage_started) / active_ms);
    if (settings_.synthesis_slots != 0) return;

    const NodeId id = worker.traits.node;
    Node& node = nodes_.at(id);
    const double concurrency = (node.work_ms - task.node_work_ms) / whole_ms;
    if (const auto reason = node.limit.record_synthesis(task.circuit, concurrency, active_ms, synthesisers_on(id))) {
        constexpr std::array names{"starved", "synthesis", "upload"};
        mark("PACE", std::nullopt, "node={},limit={},reason={}", id, synthesis_limit(id),
             names.at(static_cast<std::size_t>(*reason)));
    }
}

void Scheduler::measure_proof(const Worker& worker, const Task& task, const Proved& report) {
    if (task.on_cpu) return;
    // Partitions overlap on a device, so each costs it the time since the one before ended.
    Instant& last = last_proofs_[worker.traits.device];
    const double device_ms = ms_since(std::max(std::exchange(last, now_), task.started));
    Circuit::Pace& pace = circuits_.at(task.circuit).paces[task.home];
    pace.device_ms.add(std::max(device_ms - timing_ms(report, "key_reload"), 0.0));

    const double upload_ms = timing_ms(report, "upload");
    const auto node = nodes_.find(task.home);
    if (upload_ms <= 0 || node == nodes_.end()) return;
    const double rate = task.bytes / upload_ms;
    // The best fades, so that one false reading is not the standard for ever.
    pace.best_upload_bytes_per_ms = std::max(rate, pace.best_upload_bytes_per_ms * 0.9999);
    const bool work_waits =
        std::any_of(filled_.begin(), filled_.end(), [&](const auto& entry) { return entry.second.home == task.home; });
    node->second.limit.record_upload(work_waits && rate < pace.best_upload_bytes_per_ms / 2 &&
                                     timing_ms(report, "input_wait") > device_ms / 20);
}

}  // namespace millrace::scheduler
