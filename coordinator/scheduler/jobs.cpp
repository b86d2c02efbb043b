// A job's life, driven by the reports of the workers that hold its partitions.
#include <algorithm>

#include <array>
#include "common/base/check.hpp"
#include "common/protocol/owner.hpp"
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

Failure unsatisfied(const Partition& partition, const CircuitAdded& circuit, const Job& job) {
    const std::string& witness = partition.input.witness_name;
    if (job.operation == Operation::commit) {
        return {Fault::job,
                fmt::format("the commitments failed their check twice, with the same result. Is {} intact, "
                            "and is this host's memory sound?",
                            circuit.key_name),
                Reason::this_host};
    }
    if (job.is_produced()) {
        return {
            Fault::job,
            fmt::format("{} gives no valid proof with {}. Check that its vectors satisfy the circuit, and that they "
                        "and any densities or verifying key belong to that key",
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
                            "and is it intact, with any verifying key?",
                            witness, *circuit.r1cs_name, circuit.key_name),
                Reason::this_host};
    }
    if (partition.is_calculated)
        return as_unfit_source({Fault::job, fmt::format("the witness for {} does not satisfy the circuit in {}.",
                                                        witness, circuit.key_name)},
                               circuit.source_name);
    return {
        Fault::job,
        fmt::format(
            "{} does not satisfy the circuit in {}, unless that key was altered in a way that left its "
            "points valid. `millrace check` with the circuit's .r1cs tells which, and names the constraint that fails",
            witness, circuit.key_name)};
}

}  // namespace

void Scheduler::handle(const JobSubmitted& event) {
    MILLRACE_CHECK(!event.partitions.empty() && !state_.jobs.contains(event.job));
    Circuit& circuit = state_.circuits.at(event.circuit);
    Job& job = state_.jobs[event.job] = {.circuit = event.circuit,
                                         .user = event.user,
                                         .deadline = event.deadline,
                                         .origin = event.origin,
                                         .operation = event.operation,
                                         .awaited_circuit = !circuit.ready};
    jobs_by_arrival_[++arrivals_] = event.job;
    for (const PartitionInput& input : event.partitions) {
        const Turn turn{event.priority, event.deadline, event.job, static_cast<std::uint32_t>(job.partitions.size()),
                        arrivals_,      event.user};
        if (!job.is_produced() && !event.proved.contains(turn.partition)) circuit.queue.insert(turn);
        job.partitions.push_back({.input = input, .turn = turn});
    }
    circuit.expects_critical |= event.priority == Priority::critical;
    job.result.proofs.resize(job.partitions.size());
    job.result.partitions.resize(job.partitions.size());
    ++circuit.jobs;
    circuit.evicts_when_idle = false;
    count_unfinished(job.user, std::ssize(job.partitions));
    produced_jobs_ += job.is_produced() ? 1 : 0;
    for (const auto& [index, proved] : event.proved) record_proof(event.job, index, proved);
    if (circuit.failure && state_.jobs.contains(event.job) && (job.is_produced() || !circuit.keeps_jobs))
        end_job(event.job, *circuit.failure);
}

void Scheduler::handle(const JobCancelled& event) {
    if (state_.jobs.contains(event.job)) end_job(event.job, event.failure);
}

void Scheduler::handle(WorkerId id, Worker& worker, const WantSegments& report) {
    Task* task = find_task(worker, report.task, Task::Stage::reading);
    if (task == nullptr) return;
    task->stage = Task::Stage::wanting_segments;
    task->stage_started = state_.now;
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
        partition->is_calculated = report.is_calculated;
        const auto used_end = task->lease.begin() + report.segments;
        state_.filled[task->turn] = {task->circuit, task->home, {task->lease.begin(), used_end},
                                     report.bytes,  false,      state_.now};
        state_.circuits.at(task->circuit).partition_bytes = report.bytes;
        task->lease.erase(task->lease.begin(), used_end);
        add_timing(state_.jobs.at(report.task.job).result.timings,
                   {"synthesis", state_.ms_since(task->started) - task->lease_wait_ms});
        mark("GPU_QUEUE", report.task, "");
    }
    if (const double active_ms = state_.ms_since(task->started) - task->lease_wait_ms; active_ms > 0)
        state_.circuits.at(task->circuit).writing_share.add(state_.ms_since(task->stage_started) / active_ms);
    const NodeId node = worker.traits.node;
    if (const auto reason = pacer_.measure_synthesis(node, *task)) {
        constexpr std::array names{"starved", "synthesis", "upload"};
        mark("PACE", std::nullopt, "node={},limit={},reason={}", node, pacer_.synthesis_limit(node),
             names.at(static_cast<std::size_t>(*reason)));
    }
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
        budget_.pool().release(task->lease);
        task->lease.clear();
    }
}

void Scheduler::handle(WorkerId id, Worker& worker, const Proved& report) {
    if (find_task(worker, report.task, Task::Stage::proving) == nullptr) return;
    const Task task = close_task(worker, report.task);
    ++worker.completed;
    state_.circuits.at(task.circuit).shortage.clear();
    pacer_.measure_proof(worker, task, report);
    Partition* partition = current_partition(report.task);
    if (partition == nullptr) return;

    // A merged batch's result cannot be compared with what its jobs will give when retried alone.
    if (!report.valid && !partition->followers.empty()) {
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
    Job& job = state_.jobs.at(job_id);
    Partition& partition = job.partitions.at(report.task.partition);
    const Circuit& circuit = state_.circuits.at(job.circuit);
    if (next == Next::diagnose || next == Next::prove_again) {
        partition.needs_diagnosis = next == Next::diagnose && !job.is_produced() && job.operation == Operation::prove;
        requeue(task.turn);
    } else if (next == Next::unsatisfied) {
        end_job(job_id, unsatisfied(partition, circuit.definition, job));
    } else if (next == Next::no_agreement && partition.history.witness_has_changed()) {
        end_job(job_id,
                Failure{Fault::job,
                        fmt::format(
                            "the circuit's witness source gave different witnesses for {}, and none gave a valid proof",
                            partition.input.witness_name)});
    } else if (next == Next::no_agreement && job.is_produced()) {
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
        if (const auto kept = state_.filled.extract(partition.turn)) {
            budget_.pool().release(kept.mapped().lease);
            mark("LEASE_END", report.task, "");
        }
        job.result.description = task.on_cpu ? "CPU" : worker.traits.description;
        PartitionResult proved{report.proof, {device_of(task, worker), report.timings, task.bytes}};
        deliver_to_followers(partition, proved, job.result.description);
        if (job.proved + 1 < job.partitions.size())
            commands_.emplace_back(PartitionProved{job_id, report.task.partition, proved});
        record_proof(job_id, report.task.partition, proved);
    }
}

void Scheduler::record_proof(JobId id, std::uint32_t index, const PartitionResult& proved) {
    Job& job = state_.jobs.at(id);
    JobResult& result = job.result;
    job.partitions.at(index).reached_device = true;
    state_.circuits.at(job.circuit).set_extra_bytes(job.partitions[index], 0);
    MILLRACE_CHECK(result.partitions[index].device.empty());  // No partition is proved twice.
    result.proofs[index] = proved.proof;
    result.partitions[index] = proved.timings;
    for (const Timing& timing : proved.timings.timings) add_timing(result.timings, timing);
    result.uploaded_bytes += proved.timings.uploaded_bytes;
    result.device = proved.timings.device;
    count_unfinished(job.user, -1);
    if (++job.proved < job.partitions.size()) return;
    if (job.awaited_circuit) {
        const std::vector<Timing>& loading = state_.circuits.at(job.circuit).timings;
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
    partition->followers.empty() ? end_job(report.task.job, report.failure) : requeue(partition->turn);
}

/// Requeues the partition, to start again once the budget has the memory that the worker asked for.
void Scheduler::handle(WorkerId, Worker& worker, const NeedsMemory& report) {
    if (find_task(worker, report.task, Task::Stage::reading) == nullptr) return;
    Circuit& circuit = state_.circuits.at(close_task(worker, report.task).circuit);
    if (Partition* partition = current_partition(report.task)) {
        circuit.set_extra_bytes(*partition, report.bytes);
        requeue(partition->turn);
    }
}

/// The task's partition, unless its job has ended or a later attempt has begun.
Partition* Scheduler::current_partition(const TaskId& task) {
    const auto job = state_.jobs.find(task.job);
    if (job == state_.jobs.end()) return nullptr;
    Partition& partition = job->second.partitions.at(task.partition);
    return partition.attempt == task.attempt ? &partition : nullptr;
}

/// A producer's partition goes back among the filled ones, with its lease.
Task Scheduler::close_task(Worker& worker, const TaskId& id) {
    Task task = std::move(worker.tasks.extract(id).mapped());
    if (const auto job = state_.jobs.find(id.job); task.produced && job != state_.jobs.end()) {
        state_.filled[job->second.partitions.at(id.partition).turn] = {task.circuit, task.home, task.lease, task.bytes,
                                                                       true};
    } else {
        budget_.pool().release(task.lease);
    }
    return task;
}

void Scheduler::requeue(const Turn& turn) {
    Job& job = state_.jobs.at(turn.job);
    Partition& partition = job.partitions[turn.partition];
    ++partition.attempt;
    partition.reached_device = false;
    if (!job.is_produced()) state_.circuits.at(job.circuit).queue.insert(partition.turn);
    requeue_followers(partition);
}

void Scheduler::end_job(JobId id, JobOutcome outcome) {
    Job& job = state_.jobs.at(id);
    Circuit& circuit = state_.circuits.at(job.circuit);
    for (Partition& partition : job.partitions) {
        requeue_followers(partition);
        circuit.queue.erase(partition.turn);
        circuit.set_extra_bytes(partition, 0);
        producers_waiting_.erase(partition.turn);
        if (const auto filled = state_.filled.extract(partition.turn)) budget_.pool().release(filled.mapped().lease);
    }
    for (const auto& [turn, holder] : waiting_for_leases()) {
        if (turn.job == id) abandon(holder.first, holder.second);
    }
    --circuit.jobs;
    circuit.last_used = state_.now;
    count_unfinished(job.user, job.proved - std::ssize(job.partitions));
    produced_jobs_ -= job.is_produced() ? 1 : 0;
    ++(std::holds_alternative<JobResult>(outcome) ? proved_jobs_ : failed_jobs_);
    commands_.emplace_back(
        JobEnded{id, std::move(outcome), state_.now > job.deadline ? state_.ms_since(job.deadline) : 0});
    jobs_by_arrival_.erase(job.partitions.front().turn.arrival);
    state_.jobs.erase(id);
    dispatches_again_ = true;
}

void Scheduler::fail_jobs(const std::function<bool(const Job&)>& is_doomed, const Failure& failure) {
    std::vector<JobId> doomed;
    for (const auto& [id, job] : state_.jobs) {
        if (is_doomed(job)) doomed.push_back(id);
    }
    for (const JobId id : doomed) end_job(id, failure);
}

}  // namespace millrace::scheduler
