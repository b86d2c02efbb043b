// A job's life, driven by the reports of the workers that hold its partitions.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {
namespace {

/// The worker's task, unless the report about it is late or repeated.
Task* find_task(Worker& worker, const TaskId& id, Task::Stage stage) {
    const auto found = worker.tasks.find(id);
    return found != worker.tasks.end() && found->second.stage == stage ? &found->second : nullptr;
}

std::string device_of(const Task& task, const Worker& worker) {
    return task.on_cpu ? std::string(cpu_device) : worker.traits.device;
}

Failure unsatisfied(const std::string& witness, const CircuitAdded& circuit, bool produced) {
    if (circuit.is_setup) {
        return {Fault::job,
                fmt::format("the commitments failed their check twice, with the same result. Is {} intact, "
                            "and is this host's memory sound?",
                            circuit.key_name),
                Reason::this_host};
    }
    if (produced) {
        return {
            Fault::job,
            fmt::format("{} gives no valid proof with {}. Check that its vectors satisfy the circuit, and that they "
                        "and any densities belong to that key",
                        witness, circuit.key_name)};
    }
    if (!circuit.filecoin.empty()) {
        return {Fault::job,
                fmt::format("{} is a valid vanilla proof, but gives no valid proof with {}. Is that key for {}, "
                            "and is it intact?",
                            witness, circuit.key_name, circuit.filecoin)};
    }
    if (circuit.r1cs_name) {
        return {Fault::job,
                fmt::format("{} satisfies {}, but not the circuit in {}. Was the key built from that .r1cs, "
                            "and is it intact?",
                            witness, *circuit.r1cs_name, circuit.key_name)};
    }
    return {Fault::job,
            fmt::format(
                "{} does not satisfy the circuit in {}, unless that key was altered in a way that left its "
                "points valid. Give the circuit's .r1cs with --r1cs to tell which, and to learn which constraint fails",
                witness, circuit.key_name)};
}

}  // namespace

void Scheduler::handle(const JobSubmitted& event) {
    Circuit& circuit = circuits_.at(event.circuit);
    Job& job = jobs_[event.job] = {.circuit = event.circuit,
                                   .user = event.user,
                                   .deadline = event.deadline,
                                   .produced = event.produced,
                                   .awaited_circuit = !circuit.ready};
    for (const PartitionInput& input : event.partitions) {
        const Turn turn{event.priority, event.deadline, event.job, static_cast<std::uint32_t>(job.partitions.size())};
        if (!event.produced && !event.proved.contains(turn.partition)) circuit.queue.insert(turn);
        job.partitions.push_back({.input = input, .turn = turn});
    }
    circuit.expects_critical |= event.priority == Priority::critical;
    job.result.proofs.resize(job.partitions.size());
    job.result.partitions.resize(job.partitions.size());
    ++circuit.jobs;
    circuit.evicts_when_idle = false;
    unfinished_partitions_ += job.partitions.size();
    produced_jobs_ += job.produced ? 1 : 0;
    for (const auto& [index, proved] : event.proved) record_proof(event.job, index, proved);
    if (circuit.failure && (event.produced || !circuit.keeps_jobs) && jobs_.contains(event.job))
        end_job(event.job, *circuit.failure);
}

void Scheduler::handle(const JobCancelled& event) {
    if (jobs_.contains(event.job)) end_job(event.job, event.failure);
}

void Scheduler::handle(WorkerId id, Worker& worker, const WantSegments& report) {
    Task* task = find_task(worker, report.task, Task::Stage::reading);
    if (task == nullptr) return;
    task->stage = Task::Stage::wanting_segments;
    task->stage_started = now_;
    if (current_partition(report.task) == nullptr) return abandon(id, report.task);
    mark("LEASE_WAIT", report.task, "");
}

void Scheduler::handle(WorkerId id, Worker& worker, const Filled& report) {
    Task* task = find_task(worker, report.task, Task::Stage::writing);
    if (task == nullptr) return;
    if (report.segments == 0 || report.segments > task->lease.size()) {
        handle(id, worker, TaskFailed{report.task, {Fault::system, "a synthesis process overran its lease"}});
        return;
    }
    if (Partition* partition = current_partition(report.task)) {
        partition->history.record_witness(report.witness_checksum);
        const auto used_end = task->lease.begin() + report.segments;
        filled_[task->turn] = {task->circuit, task->home, {task->lease.begin(), used_end}, report.bytes};
        task->lease.erase(task->lease.begin(), used_end);
        add_timing(jobs_.at(report.task.job).result.timings,
                   {"synthesis", ms_since(task->started) - task->lease_wait_ms});
        mark("GPU_QUEUE", report.task, "");
    }
    measure_synthesis(worker, *task);
    ++worker.completed;
    close_task(worker, report.task);
}

void Scheduler::handle(WorkerId, Worker& worker, const NoCauseFound& report) {
    if (find_task(worker, report.task, Task::Stage::diagnosing) == nullptr) return;
    const Task task = close_task(worker, report.task);
    if (Partition* partition = current_partition(report.task)) {
        partition->needs_diagnosis = false;
        requeue(task.turn);
    }
}

void Scheduler::handle(WorkerId, Worker& worker, const Released& report) {
    if (Task* task = find_task(worker, report.task, Task::Stage::proving); task != nullptr && !task->produced) {
        if (!task->lease.empty()) mark("LEASE_END", report.task, "");
        pool_.release(task->lease);
        task->lease.clear();
    }
}

void Scheduler::handle(WorkerId id, Worker& worker, const Proved& report) {
    if (find_task(worker, report.task, Task::Stage::proving) == nullptr) return;
    const Task task = close_task(worker, report.task);
    ++worker.completed;
    circuits_.at(task.circuit).shortage.clear();
    measure_proof(worker, task, report);
    Partition* partition = current_partition(report.task);
    if (partition == nullptr) return;

    // What a merged batch gave cannot be compared with what its jobs will give alone.
    if (!report.valid && !partition->riders.empty()) {
        blame(device_of(task, worker), report.task.job, "it computed commitments that failed their check");
        return requeue(partition->turn);
    }
    const auto verdict =
        partition->history.record_proof({id, device_of(task, worker)}, report.valid, report.proof.bytes);
    follow(verdict.next, task, report, worker);
    for (const Place& culprit : verdict.at_fault) {
        // A producer can still write to its segments, so nothing shows that two attempts read the same bytes.
        if (task.produced) {
            commands_.emplace_back(
                Warn{fmt::format("two attempts at a producer's partition differ. Either it wrote after its commit, or "
                                 "device {} is faulty",
                                 culprit.device)});
            continue;
        }
        blame(culprit.device, report.task.job, "it computed a wrong proof, and a second attempt gave another");
        if (culprit.device != cpu_device) dismiss(culprit.worker);
    }
}

void Scheduler::follow(AttemptHistory::Next next, const Task& task, const Proved& report, const Worker& worker) {
    using Next = AttemptHistory::Next;
    const JobId job_id = report.task.job;
    Job& job = jobs_.at(job_id);
    Partition& partition = job.partitions.at(report.task.partition);
    const Circuit& circuit = circuits_.at(job.circuit);
    if (next == Next::diagnose || next == Next::prove_again) {
        partition.needs_diagnosis = next == Next::diagnose && !job.produced && !circuit.definition.is_setup;
        requeue(task.turn);
    } else if (next == Next::unsatisfied) {
        end_job(job_id, unsatisfied(partition.input.witness_name, circuit.definition, job.produced));
    } else if (next == Next::no_agreement && partition.history.witness_has_changed()) {
        end_job(job_id,
                Failure{Fault::job,
                        fmt::format(
                            "the circuit's witness source gave different witnesses for {}, and none gave a valid proof",
                            partition.input.witness_name)});
    } else if (next == Next::no_agreement && job.produced) {
        end_job(job_id,
                Failure{Fault::job,
                        fmt::format(
                            "{} attempts at {} gave invalid proofs that disagree. Is it written to after its commit?",
                            max_invalid_proofs, partition.input.witness_name)});
    } else if (next == Next::no_agreement) {
        end_job(
            job_id,
            Failure{Fault::device,
                    fmt::format("{} attempts at {} gave invalid proofs that disagree. Is this host's hardware faulty?",
                                max_invalid_proofs, partition.input.witness_name),
                    Reason::this_host});
    } else {
        if (const auto kept = filled_.extract(partition.turn)) {
            pool_.release(kept.mapped().lease);
            mark("LEASE_END", report.task, "");
        }
        job.result.description = task.on_cpu ? "CPU" : worker.traits.description;
        PartitionResult proved{report.proof, {device_of(task, worker), report.timings, task.bytes}};
        deliver_to_riders(partition, proved, job.result.description);
        if (job.proved + 1 < job.partitions.size())
            commands_.emplace_back(PartitionProved{job_id, report.task.partition, proved});
        record_proof(job_id, report.task.partition, proved);
    }
}

void Scheduler::record_proof(JobId id, std::uint32_t index, const PartitionResult& proved) {
    Job& job = jobs_.at(id);
    JobResult& result = job.result;
    job.partitions.at(index).reached_device = true;
    circuits_.at(job.circuit).set_extra_bytes(job.partitions[index], 0);
    result.proofs[index] = proved.proof;
    result.partitions[index] = proved.timings;
    for (const Timing& timing : proved.timings.timings) add_timing(result.timings, timing);
    result.uploaded_bytes += proved.timings.uploaded_bytes;
    result.device = proved.timings.device;
    --unfinished_partitions_;
    if (++job.proved < job.partitions.size()) return;
    if (job.awaited_circuit) {
        const std::vector<Timing>& loading = circuits_.at(job.circuit).timings;
        result.timings.insert(result.timings.begin(), loading.begin(), loading.end());
    }
    end_job(id, std::move(result));
}

void Scheduler::handle(WorkerId id, Worker& worker, const TaskFailed& report) {
    if (!worker.tasks.contains(report.task)) return;
    close_task(worker, report.task);
    Partition* partition = current_partition(report.task);
    if (partition == nullptr) return;
    if (waits_out(report.failure)) return retry_later(*partition, report.failure);
    if (report.failure.reason == Reason::workers_lost && partition->history.record_loss({id, worker.traits.device}))
        return requeue(partition->turn);
    partition->riders.empty() ? end_job(report.task.job, report.failure) : requeue(partition->turn);
}

/// The partition starts again once the budget has that much for it.
void Scheduler::handle(WorkerId, Worker& worker, const NeedsMemory& report) {
    if (find_task(worker, report.task, Task::Stage::reading) == nullptr) return;
    Circuit& circuit = circuits_.at(close_task(worker, report.task).circuit);
    if (Partition* partition = current_partition(report.task)) {
        circuit.set_extra_bytes(*partition, report.bytes);
        requeue(partition->turn);
    }
}

/// The task's partition, unless its job has ended or a later attempt has begun.
Partition* Scheduler::current_partition(const TaskId& task) {
    const auto job = jobs_.find(task.job);
    if (job == jobs_.end()) return nullptr;
    Partition& partition = job->second.partitions.at(task.partition);
    return partition.attempt == task.attempt ? &partition : nullptr;
}

/// A producer's partition goes back among the filled ones, with its lease.
Task Scheduler::close_task(Worker& worker, const TaskId& id) {
    Task task = std::move(worker.tasks.extract(id).mapped());
    if (const auto job = jobs_.find(id.job); task.produced && job != jobs_.end()) {
        filled_[job->second.partitions.at(id.partition).turn] = {task.circuit, task.home, task.lease, task.bytes, true};
    } else {
        pool_.release(task.lease);
    }
    return task;
}

void Scheduler::requeue(const Turn& turn) {
    Job& job = jobs_.at(turn.job);
    Partition& partition = job.partitions[turn.partition];
    ++partition.attempt;
    partition.reached_device = false;
    if (!job.produced) circuits_.at(job.circuit).queue.insert(partition.turn);
    requeue_riders(partition);
}

void Scheduler::end_job(JobId id, JobOutcome outcome) {
    Job& job = jobs_.at(id);
    Circuit& circuit = circuits_.at(job.circuit);
    for (Partition& partition : job.partitions) {
        requeue_riders(partition);
        circuit.queue.erase(partition.turn);
        circuit.set_extra_bytes(partition, 0);
        producers_waiting_.erase(partition.turn);
        if (const auto filled = filled_.extract(partition.turn)) pool_.release(filled.mapped().lease);
    }
    for (const auto& [turn, holder] : waiting_for_leases()) {
        if (turn.job == id) abandon(holder.first, holder.second);
    }
    --circuit.jobs;
    circuit.last_used = now_;
    unfinished_partitions_ -= job.partitions.size() - job.proved;
    produced_jobs_ -= job.produced ? 1 : 0;
    ++(std::holds_alternative<JobResult>(outcome) ? proved_jobs_ : failed_jobs_);
    commands_.emplace_back(JobEnded{id, std::move(outcome), now_ > job.deadline ? ms_since(job.deadline) : 0});
    jobs_.erase(id);
    dispatches_again_ = true;
}

void Scheduler::fail_jobs(const std::function<bool(const Job&)>& is_doomed, const Failure& failure) {
    std::vector<JobId> doomed;
    for (const auto& [id, job] : jobs_) {
        if (is_doomed(job)) doomed.push_back(id);
    }
    for (const JobId id : doomed) end_job(id, failure);
}

}  // namespace millrace::scheduler
