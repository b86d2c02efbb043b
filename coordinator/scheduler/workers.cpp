// Workers coming and going, and what happens to their work when they go.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const WorkerEnlisted& event) {
    state_.workers.emplace(event.worker, Worker{.role = event.role});
}

void Scheduler::handle(const WorkerReported& event) {
    const auto found = state_.workers.find(event.worker);
    if (found == state_.workers.end() || found->second.state == Worker::State::exiting) return;
    std::visit([&](const auto& report) { handle(event.worker, found->second, report); }, event.report);
}

void Scheduler::handle(const WorkerExited& event) {
    const auto found = state_.workers.find(event.worker);
    if (found == state_.workers.end()) return;
    Worker& worker = found->second;
    // An outside kill cannot be told from a crash, so a death never counts against the device.
    if (worker.state != Worker::State::exiting) {
        write_off(event.worker, worker,
                  fmt::format("a {} worker died; the host may be out of memory", role_name(worker.role)));
    }
    while (!worker.tasks.empty()) close_task(worker, TaskId(worker.tasks.begin()->first));
    for (auto& [id, copy] : state_.copies) {
        copy.holders.erase(event.worker);
        copy.waiters.erase(event.worker);
    }
    state_.workers.erase(found);
}

void Scheduler::handle(WorkerId, Worker& worker, const Ready& report) {
    if (worker.state != Worker::State::starting) return;
    worker.state = Worker::State::serving;
    worker.traits = report;
    if (worker.role == Role::gpu) {
        state_.health.add(report.device);
        budget_.note_prover(report.device);
    }
    if (worker.role == Role::synth) pacer_.add_node(report.node);
}

void Scheduler::handle(WorkerId id, Worker& worker, const DeviceFailed& report) {
    write_off(id, worker, fmt::format("{} failed: {}", report.device, report.message));
    send(id, Exit{});
    state_.health.add(report.device);
    blame(report.device, report.job, report.message);
}

void Scheduler::blame(const std::string& device, std::optional<JobId> job, const std::string& message) {
    commands_.emplace_back(Warn{fmt::format("device {} failed: {}", device, message)});
    if (state_.health.record_fault(device, job, message, state_.now)) {
        commands_.emplace_back(
            Warn{fmt::format("device {} is quarantined for {} minutes", device, DeviceHealth::period.count())});
    }
}

/// Ends a worker whose device gave a wrong proof. Its other partitions have done nothing to count against them.
void Scheduler::dismiss(WorkerId id) {
    const auto found = state_.workers.find(id);
    if (found == state_.workers.end() || found->second.state == Worker::State::exiting) return;
    found->second.state = Worker::State::exiting;
    for (const auto& [task_id, task] : found->second.tasks) {
        if (current_partition(task_id) != nullptr) requeue(task.turn);
    }
    send(id, Exit{});
}

/// Retries the worker's tasks at once. They keep their leases, since the process may still be running.
void Scheduler::write_off(WorkerId id, Worker& worker, const std::string& cause) {
    worker.state = Worker::State::exiting;
    // A copy, because ending a job may close its other tasks.
    for (const auto& [task_id, task] : std::map(worker.tasks)) {
        Partition* partition = current_partition(task_id);
        if (partition == nullptr) continue;
        if (partition->history.record_loss({id, worker.traits.device})) {
            requeue(task.turn);
        } else {
            end_job(task_id.job, Failure{Fault::job,
                                         fmt::format("gave up on {} after {} attempts. In the last, {}",
                                                     partition->input.witness_name, max_losses, cause),
                                         Reason::workers_lost});
        }
    }
    for (const auto& [circuit_id, holding] : worker.holdings) {
        if (holding.state != Holding::State::loading) continue;
        Circuit& circuit = state_.circuits.at(circuit_id);
        if (worker.role == Role::synth) circuit.matrices = Circuit::Matrices::missing;
        if (++circuit.losses >= max_losses) {
            fail_circuit(circuit_id, {Fault::job, fmt::format("gave up loading {} after {} attempts. In the last, {}",
                                                              circuit.definition.key_name, max_losses, cause)});
        }
    }
}

std::vector<std::string> Scheduler::serving_devices() const {
    std::map<std::string, std::string> by_device;
    for (const auto& [id, worker] : state_.workers) {
        if (state_.can_prove(worker) && worker.takes_work())
            by_device[worker.traits.device] = worker.traits.description;
    }
    std::vector<std::string> descriptions;
    descriptions.reserve(by_device.size());
    for (const auto& [device, description] : by_device) descriptions.push_back(description);
    return descriptions;
}

bool Scheduler::has_both_roles() const {
    const auto any_worker = [this](const auto& fits) {
        return std::any_of(state_.workers.begin(), state_.workers.end(),
                           [&](const auto& entry) { return entry.second.takes_work() && fits(entry.second); });
    };
    return any_worker([](const Worker& worker) { return worker.role == Role::synth; }) &&
           any_worker([this](const Worker& worker) { return state_.can_prove(worker); });
}

}  // namespace millrace::scheduler
