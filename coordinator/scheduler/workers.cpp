// Workers coming and going, and what happens to their work when they go.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(const WorkerEnlisted& event) { workers_.emplace(event.worker, Worker{.role = event.role}); }

void Scheduler::handle(const WorkerReported& event) {
    const auto found = workers_.find(event.worker);
    if (found == workers_.end() || found->second.state == Worker::State::exiting) return;
    std::visit([&](const auto& report) { handle(event.worker, found->second, report); }, event.report);
}

void Scheduler::handle(const WorkerExited& event) {
    const auto found = workers_.find(event.worker);
    if (found == workers_.end()) return;
    Worker& worker = found->second;
    // Nothing tells a kill from outside from a crash, so a death never counts against the device.
    if (worker.state != Worker::State::exiting) {
        write_off(event.worker, worker,
                  fmt::format("a {} worker died; the host may be out of memory", role_name(worker.role)));
    }
    while (!worker.tasks.empty()) close_task(worker, TaskId(worker.tasks.begin()->first));
    for (auto& [id, copy] : copies_) {
        copy.holders.erase(event.worker);
        copy.waiters.erase(event.worker);
    }
    workers_.erase(found);
}

void Scheduler::handle(WorkerId, Worker& worker, const Ready& report) {
    if (worker.state != Worker::State::starting) return;
    worker.state = Worker::State::serving;
    worker.traits = report;
    if (worker.role == Role::gpu) {
        health_.add(report.device);
        (report.device == cpu_device ? has_cpu_ : has_gpu_) = true;
    }
    if (worker.role == Role::synth) nodes_.try_emplace(report.node);
}

void Scheduler::handle(WorkerId id, Worker& worker, const DeviceFailed& report) {
    write_off(id, worker, fmt::format("{} failed: {}", report.device, report.message));
    send(id, Exit{});
    health_.add(report.device);
    blame(report.device, report.job, report.message);
}

void Scheduler::blame(const std::string& device, std::optional<JobId> job, const std::string& message) {
    commands_.emplace_back(Warn{fmt::format("device {} failed: {}", device, message)});
    if (health_.record_fault(device, job, message, now_)) {
        commands_.emplace_back(
            Warn{fmt::format("device {} is quarantined for {} minutes", device, DeviceHealth::period.count())});
    }
}

/// Ends a worker whose device gave a wrong proof. Its other partitions have done nothing to count against them.
void Scheduler::dismiss(WorkerId id) {
    const auto found = workers_.find(id);
    if (found == workers_.end() || found->second.state == Worker::State::exiting) return;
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
        Circuit& circuit = circuits_.at(circuit_id);
        if (worker.role == Role::synth) circuit.matrices = Circuit::Matrices::missing;
        if (++circuit.losses >= max_losses) {
            fail_circuit(circuit_id, {Fault::job, fmt::format("gave up loading {} after {} attempts. In the last, {}",
                                                              circuit.definition.key_name, max_losses, cause)});
        }
    }
}

bool Scheduler::can_prove(const Worker& worker) const {
    return worker.role == Role::gpu && worker.state == Worker::State::serving &&
           !health_.quarantined(worker.traits.device, now_);
}

bool Scheduler::can_synthesise(const Worker& worker) {
    return worker.role == Role::synth && worker.takes_work() && worker.tasks.empty() && worker.holdings.empty();
}

}  // namespace millrace::scheduler
