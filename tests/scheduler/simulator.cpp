#include "tests/scheduler/simulator.hpp"

#include <algorithm>
#include <stdexcept>

namespace millrace::scheduler {
namespace {

/// Stands for every producer as the holder of a segment.
constexpr WorkerId producer = 0;

void require(bool condition, const char* rule) {
    if (!condition) throw std::logic_error(rule);
}

std::vector<std::uint8_t> true_proof(const Blinding& blinding) {
    return {static_cast<std::uint8_t>(blinding.r.limb[0]), static_cast<std::uint8_t>(blinding.r.limb[0] >> 8)};
}

}  // namespace

// Sizes are in units of one segment. From 20 to 60 of them, budgets range from too small for two circuits to ample.
Simulator::Simulator(std::uint64_t seed, bool faults)
    : random_(seed),
      faults_(faults),
      faults_on_(faults),
      on_cpu_(seed % 3 != 0),
      may_miscompute_(seed % 4 < 2),
      settings_{.budget_bytes = 20 + random_() % 40,
                .segment_bytes = 1,
                .synthesis_slots = seed % 5 == 0 ? 2U : 0U,
                .spare_synthesiser = seed % 2 == 0,
                .waits_for_host = seed % 7 != 0},
      scheduler_(std::in_place, settings_) {}

Simulator::Tally Simulator::run() {
    for (auto count = 1 + random_() % 6; count > 0; --count) spawn(Role::synth, "");
    for (auto count = 1 + random_() % 3; count > 0; --count) {
        spawn(Role::gpu, on_cpu_ ? std::string(cpu_device) : "GPU-" + std::to_string(count));
    }
    add_circuit();
    for (unsigned step = 0; step < 1500; ++step) {
        if (chance(2)) submit();
        if (chance(5)) disturb();
        if (chance(10)) advance_producer();
        if (chance(2)) administer(1 + random_() % processes_.size());
        if (faults_on_ && random_() % 700 == 0)
            restart_coordinator(chance(70) ? settings_.budget_bytes : 12 + random_() % 40);
        advance(1 + random_() % processes_.size());
    }

    faults_on_ = false;
    for (const auto& [id, process] : processes_) feed(WorkerDrained{id, false});
    run_until_quiet();
    // Stored jobs outlast a budget that is too small for their circuit.
    if (std::any_of(jobs_.begin(), jobs_.end(), [](const auto& entry) { return !entry.second.ended; }) &&
        !refused_circuits_.empty()) {
        for (const auto& [id, job] : jobs_)
            require(job.ended || refused_circuits_.contains(job.submission.circuit), "a job waits only for a reason");
        restart_coordinator(100);
        run_until_quiet();
    }
    for (const auto& [id, job] : jobs_) require(job.ended, "every job ends");
    require(scheduler_->load().leased_segments == 0, "no lease is left");
    require(scheduler_->load().unfinished_partitions == 0 && !scheduler_->has_work_in_flight(), "no work is left");
    for (const CircuitId circuit : open_circuits_) feed(CircuitRemoved{circuit});
    run_until_quiet();
    require(circuits_.empty(), "every removed circuit is dropped");
    require(scheduler_->load().used_bytes == scheduler_->load().segments, "only free segments are left");
    return tally_;
}

void Simulator::run_until_quiet() {
    for (unsigned round = 0, moved = 1; moved > 0; ++round) {
        require(round < 100'000, "the cluster falls quiet");
        moved = advance_producer() ? 1 : 0;
        for (WorkerId id = 1; id <= processes_.size(); ++id) moved += advance(id) ? 1 : 0;
        if (moved > 0) continue;
        // What jobs wait for passes.
        feed(QuarantinesLifted{});
        now_ += std::chrono::hours(1);
        for (int tick = 0; tick < 2; ++tick) feed(Tick{});
        moved = granted_.size();
        for (WorkerId id = 1; id <= processes_.size(); ++id) moved += advance(id) ? 1 : 0;
    }
}

void Simulator::feed(const Event& event) {
    now_ += std::chrono::milliseconds(random_() % 2000);
    for (const Command& command : scheduler_->on(event, now_)) {
        if (const auto* order = std::get_if<SendOrder>(&command)) take(*order);
        if (const auto* ended = std::get_if<JobEnded>(&command)) take(*ended);
        if (const auto* grant = std::get_if<GrantLease>(&command)) {
            hold(producer, grant->lease.task, grant->lease.segments);
            granted_.push_back(grant->lease);
        }
        if (const auto* failed = std::get_if<CircuitFailed>(&command)) refused_circuits_.insert(failed->circuit);
        if (const auto* ready = std::get_if<CircuitReady>(&command)) loaded_circuits_.insert(ready->circuit);
        if (const auto* warning = std::get_if<Warn>(&command))
            require(warning->message.find("it computed") == std::string::npos || has_miscomputed_,
                    "only a device that has miscomputed is blamed for it");
        tally_.evictions += std::holds_alternative<CircuitEvicted>(command) ? 1 : 0;
        if (const auto* dropped = std::get_if<CircuitDropped>(&command)) circuits_.erase(dropped->circuit);
        if (const auto* victim = std::get_if<KillWorker>(&command)) kill(victim->worker);
        if (const auto* proved = std::get_if<PartitionProved>(&command)) {
            require(jobs_.at(proved->job).proved.emplace(proved->partition, proved->result).second,
                    "a partition is proved once");
        }
        if (const auto* destroy = std::get_if<DestroySegments>(&command)) {
            for (const SegmentId id : destroy->segments) {
                require(!segments_.at(id).holder, "a segment in use is not destroyed");
                segments_.at(id).destroyed = true;
                ++tally_.destroyed_segments;
            }
        }
    }
    require(scheduler_->load().used_bytes <= settings_.budget_bytes, "the budget holds");
}

void Simulator::take(const SendOrder& command) {
    Process& process = processes_.at(command.worker);
    require(!process.exit_noticed, "no order goes to a worker known to be dead");
    if (const auto* synthesise = std::get_if<Synthesise>(&command.order)) {
        require(jobs_.at(synthesise->task.job).submission.origin != JobOrigin::producer,
                "a producer's partition is never synthesised");
        require(synthesise->task.attempt < 60, "a partition is not given up again and again");
    }
    if (const auto* gather = std::get_if<Gather>(&command.order)) {
        for (const JobId follower : followers_[gather->task] = gather->followers) {
            require(jobs_.at(follower).submission.user == jobs_.at(gather->task.job).submission.user,
                    "only one user's jobs share a segment");
            ++tally_.merged;
        }
    }
    if (const auto* lease = std::get_if<Lease>(&command.order)) hold(command.worker, lease->task, lease->segments);
    if (const auto* load = std::get_if<LoadKey>(&command.order)) {
        require(!lacking_densities_.contains(load->circuit), "a key loads only with its densities");
        if (process.reloaded.contains(load->circuit)) process.reloaded[load->circuit] = true;
    }
    if (const auto* drop = std::get_if<DropCircuit>(&command.order)) process.reloaded[drop->circuit] = false;
    if (const auto* prove = std::get_if<Prove>(&command.order)) {
        hold(command.worker, prove->task, prove->segments);
        // After an eviction, a repeated report can pass for the new load's. The worker then loads the key for the
        // partition.
        const auto reloaded = process.reloaded.find(prove->circuit);
        require(reloaded != process.reloaded.end() ? reloaded->second : process.keys.contains(prove->circuit),
                "a partition goes where its key is");
        require(!jobs_.at(prove->task.job).proved.contains(prove->task.partition),
                "a stored partition is not proved again");
        for (const SegmentId id : prove->segments) {
            require(segments_.at(id).content == TaskId{prove->task.job, prove->task.partition, prove->written_attempt},
                    "a device reads what was written for it");
        }
    }
    std::visit(
        [&](const auto& order) {
            if constexpr (requires { order.task; }) {
                if (process.tasks.insert(order.task).second && (!process.alive || process.faulted))
                    ++jobs_.at(order.task.job).losses;
            }
            using Kind = std::decay_t<decltype(order)>;
            if constexpr (std::is_same_v<Kind, LoadKey> || std::is_same_v<Kind, BuildMatrices>)
                process.loads.insert(order.circuit);
        },
        command.order);
    process.inbox.push_back(command.order);
    if (!process.alive) let_go(command.worker, std::nullopt);
}

void Simulator::take(const JobEnded& command) {
    SimulatedJob& job = jobs_.at(command.job);
    require(!std::exchange(job.ended, true), "a job ends once");
    if (const auto* failure = std::get_if<Failure>(&command.outcome)) {
        check_failure(job, *failure);
        ++tally_.failed;
        return;
    }
    const auto& proofs = std::get<JobResult>(command.outcome).proofs;
    require(!job.bad_witness && proofs.size() == job.submission.partitions.size(), "a result is whole and valid");
    for (std::size_t index = 0; index < proofs.size(); ++index) {
        require(proofs[index].bytes == true_proof(job.submission.partitions[index].blinding),
                "a proof is its partition's");
    }
    ++tally_.proved;
    tally_.produced += job.submission.origin == JobOrigin::producer ? 1 : 0;
}

void Simulator::check_failure(const SimulatedJob& job, const Failure& failure) const {
    const auto says = [&](const char* words) { return failure.message.find(words) != std::string::npos; };
    const bool blames_witness = says("does not satisfy") || says("gives no valid proof");
    require(!blames_witness || job.bad_witness, "a good witness is never blamed");
    if (job.bad_witness || job.cancelled) return;
    // Nobody could end a wait in a private cluster.
    if (!settings_.waits_for_host && faults_) return;

    // Work can also go to a worker whose death is not yet known, which `may_lose` cannot foresee.
    if (failure.reason == Reason::workers_lost && job.losses >= max_losses) return;

    const CircuitAdded& circuit = circuits_.at(job.submission.circuit);
    const CircuitNeeds& needs = circuit.needs;
    const std::uint64_t held = needs.matrices_bytes + (on_cpu_ ? needs.key_bytes + needs.working_bytes : 0);
    const std::uint64_t partition = needs.segments + needs.witness_bytes;
    const bool was_never_usable =
        !loaded_circuits_.contains(circuit.circuit) && refused_circuits_.contains(circuit.circuit);
    const bool is_too_large =
        job.submission.origin == JobOrigin::producer
            ? held + std::max(partition, job.largest_lease) > settings_.budget_bytes
            : job.input_memory_bytes > 0 && held + partition + job.input_memory_bytes > settings_.budget_bytes;
    if (!was_never_usable && !is_too_large) throw std::logic_error("a good job never fails: " + failure.message);
    require(owner_of(failure) == Owner::host, "what this host cannot do is left for another");
}

void Simulator::hold(WorkerId worker, const TaskId& task, const std::vector<SegmentId>& segments) {
    const UserId user = jobs_.at(task.job).submission.user;
    for (const SegmentId id : segments) {
        Segment& segment = segments_.try_emplace(id, Segment{.user = user}).first->second;
        require(!segment.holder, "a segment has one holder");
        require(!segment.destroyed && segment.user == user, "a segment serves one user, until it is destroyed");
        segment.holder = {worker, task};
    }
}

void Simulator::let_go(WorkerId worker, std::optional<TaskId> task) {
    for (auto& [id, segment] : segments_) {
        if (segment.holder && segment.holder->first == worker && (!task || segment.holder->second == *task)) {
            segment.holder.reset();
        }
    }
}

void Simulator::spawn(Role role, const std::string& device) {
    const WorkerId id = processes_.size() + 1;
    const auto depth = static_cast<std::uint32_t>(role == Role::gpu ? 1 + device.back() % 2 : 1);
    processes_[id] = {.role = role,
                      .device = device,
                      .depth = depth,
                      .outbox = {Ready{device, "", depth, static_cast<NodeId>(random_() % 3)}}};
    feed(WorkerEnlisted{id, role});
}

void Simulator::kill(WorkerId id) {
    processes_.at(id).alive = false;
    let_go(id, std::nullopt);
    ++tally_.deaths;
}

/// Counts the process's end against everything that it may hold. False if something has met too many already.
bool Simulator::may_lose(WorkerId id) {
    std::set<JobId> jobs;
    for (const TaskId& task : processes_.at(id).tasks) jobs.insert(task.job);
    if (std::any_of(jobs.begin(), jobs.end(),
                    [this](JobId job) { return !jobs_.at(job).ended && jobs_.at(job).losses + 1 >= max_losses; }))
        return false;
    const bool loads = !processes_.at(id).loads.empty();
    if (loads && load_losses_ + 1 == max_losses) return false;
    load_losses_ += loads ? 1 : 0;
    for (const JobId job : jobs) ++jobs_.at(job).losses;
    return true;
}

std::optional<Failure> Simulator::shortage() {
    if (!faults_on_ || !chance(3)) return std::nullopt;
    ++tally_.shortages;
    return chance(50) ? Failure{Fault::memory, "out of memory"} : Failure{Fault::shortage, "too many open files"};
}

void Simulator::add_circuit() {
    open_circuits_.push_back(++last_circuit_);

    const bool params = chance(40), awaits_densities = params && chance(50), is_setup = !params && chance(30);
    if (awaits_densities) {
        lacking_densities_.insert(last_circuit_);
        producers_only_.insert(last_circuit_);
    }
    feed(circuits_[last_circuit_] =
             CircuitAdded{last_circuit_,
                          {is_setup ? 0 : 1 + random_() % 2, 1 + random_() % 4, 1, 1 + random_() % 8, random_() % 4},
                          "key",
                          std::nullopt,
                          params,
                          awaits_densities,
                          is_setup});
}

void Simulator::submit() {
    JobSubmitted submission{jobs_.size() + 1,
                            open_circuits_[random_() % open_circuits_.size()],
                            static_cast<UserId>(random_() % 2),
                            static_cast<Priority>(random_() % 4),
                            {}};
    if (refused_circuits_.contains(submission.circuit)) return;
    const bool is_setup = circuits_.at(submission.circuit).is_setup;
    submission.operation = is_setup ? Operation::commit : Operation::prove;
    for (auto count = is_setup && chance(80) ? 1 : 1 + random_() % 4; count > 0; --count) {
        submission.partitions.push_back({"witness", {Blinding::Kind::random, Scalar{random_()}, Scalar{}}, {1, 4096}});
    }
    if (chance(30)) submission.deadline = now_ + std::chrono::seconds(random_() % 1000);
    if (producers_only_.contains(submission.circuit) || chance(15)) submission.origin = JobOrigin::producer;
    for (std::uint32_t index = 0; submission.origin == JobOrigin::producer && index < submission.partitions.size();
         ++index)
        unasked_.push_back({submission.job, index, 0});
    jobs_[submission.job] = {
        .submission = submission,
        .bad_witness = !is_setup && chance(10),
        .is_flaky = faults_on_ && !is_setup && submission.origin != JobOrigin::producer && chance(10),
        .input_memory_bytes =
            !is_setup && submission.origin != JobOrigin::producer && chance(5) ? 1 + random_() % 20 : 0};
    tally_.flaky += jobs_[submission.job].is_flaky ? 1 : 0;
    feed(submission);
    if (is_setup && chance(70)) submit();
}

void Simulator::disturb() {
    const WorkerId id = 1 + random_() % processes_.size();
    Process& process = processes_.at(id);
    if (chance(8)) {
        add_circuit();
        if (open_circuits_.size() < 3) return;
        feed(CircuitRemoved{open_circuits_.front()});
        open_circuits_.erase(open_circuits_.begin());
    } else if (!jobs_.empty() && chance(3)) {
        const JobId job = jobs_.size() - random_() % std::min<std::size_t>(jobs_.size(), 4);
        jobs_.at(job).cancelled = true;
        feed(JobCancelled{job, {Fault::job, "cancelled"}});
    } else if (faults_on_ && process.alive && chance(25) && may_lose(id)) {
        kill(id);
    } else if (!process.keys.empty() && chance(20)) {
        feed(WorkerReported{id, KeyEvicted{*process.keys.rbegin()}});
    } else if (faults_on_ && chance(10)) {
        process.stalled = random_() % 100;
    } else if (!process.delivered.empty()) {
        feed(WorkerReported{id, process.delivered[random_() % process.delivered.size()]});
    }
}

void Simulator::administer(WorkerId id) {
    if (chance(50)) {
        feed(Tick{});
    } else if (chance(50)) {
        feed(KeyWanted{open_circuits_[random_() % open_circuits_.size()], chance(30)});
    } else if (chance(70)) {
        feed(WorkerDrained{id, chance(30)});
    } else if (processes_.at(id).alive) {
        processes_.at(id).outbox.emplace_back(Leaving{});
    }
}

/// A new scheduler gets what the store would have, and new workers.
void Simulator::restart_coordinator(std::uint64_t budget_bytes) {
    settings_.budget_bytes = budget_bytes;
    ++tally_.restarts;
    scheduler_.emplace(settings_);
    segments_.clear();
    refused_circuits_.clear();
    for (const auto& [id, circuit] : circuits_) loaded_circuits_.insert(id);
    unasked_.clear();
    granted_.clear();
    lacking_densities_ = producers_only_;
    std::vector<std::pair<Role, std::string>> places;
    for (auto& [id, process] : processes_) {
        process.alive = false;
        if (!std::exchange(process.exit_noticed, true)) places.emplace_back(process.role, process.device);
    }
    const auto circuits = circuits_;
    for (auto [id, circuit] : circuits) {
        circuit.is_restored = true;
        feed(circuit);
    }
    for (auto& [id, job] : jobs_) {
        job.ended |= job.submission.origin == JobOrigin::producer;
        job.submission.proved = job.proved;
        job.wrong_witnesses.clear();
        if (!job.ended) feed(job.submission);
    }
    for (const auto& [id, circuit] : circuits) {
        if (std::count(open_circuits_.begin(), open_circuits_.end(), id) == 0) feed(CircuitRemoved{id});
    }
    for (const auto& [role, device] : places) spawn(role, device);
}

/// Asks for a lease, commits one, or leaves with it. False if producers can only wait.
bool Simulator::advance_producer() {
    const auto take_any = [this](auto& items) {
        std::swap(items[random_() % items.size()], items.back());
        auto item = items.back();
        items.pop_back();
        return item;
    };
    if (!unasked_.empty() && (granted_.empty() || chance(50))) {
        const LeaseWanted wanted{take_any(unasked_), 1 + random_() % 10};
        std::uint64_t& largest = jobs_.at(wanted.task.job).largest_lease;
        largest = std::max(largest, wanted.segments);
        feed(wanted);
        return true;
    }
    if (granted_.empty()) return false;
    const Lease lease = take_any(granted_);
    let_go(producer, lease.task);
    if (const auto failure = shortage()) {
        feed(LeaseFailed{lease.task, *failure});
        return true;
    }
    if (faults_on_ && chance(5)) {
        jobs_.at(lease.task.job).cancelled = true;
        feed(JobCancelled{lease.task.job, {Fault::job, "its producer left"}});
        feed(ProducerLeft{lease.task});
        for (const SegmentId id : lease.segments)
            require(segments_.at(id).destroyed, "an abandoned lease is never reused");
        return true;
    }
    for (const SegmentId id : lease.segments) segments_.at(id).content = lease.task;
    const SimulatedJob& job = jobs_.at(lease.task.job);
    if (!job.ended && lacking_densities_.erase(job.submission.circuit) > 0)
        feed(DensitiesArrived{job.submission.circuit});
    feed(Committed{lease.task, 1 + random_() % lease.segments.size(), 1});
    return true;
}

/// One step of one process, or of the news about it. False if there is none to take.
bool Simulator::advance(WorkerId id) {
    Process& process = processes_.at(id);
    if (process.stalled > 0) return --process.stalled, true;
    const bool can_work = process.alive && !process.inbox.empty();
    const bool can_notice = !process.alive && !process.exit_noticed;
    if (!process.outbox.empty() && (chance(50) || !(can_work || can_notice))) {
        process.delivered.push_back(process.outbox.front());
        process.outbox.pop_front();
        std::visit(
            [&](const auto& report) {
                if constexpr (requires { report.circuit; }) process.loads.erase(report.circuit);
            },
            process.delivered.back());
        feed(WorkerReported{id, process.delivered.back()});
    } else if (can_notice) {
        process.exit_noticed = true;
        feed(WorkerExited{id});
        spawn(process.role, process.device);
    } else if (can_work) {
        const Order order = process.inbox.front();
        process.inbox.pop_front();
        work(id, order);
    } else {
        return false;
    }
    return true;
}

void Simulator::work(WorkerId id, const Order& order) {
    Process& process = processes_.at(id);
    auto& outbox = process.outbox;

    if (std::holds_alternative<Exit>(order)) return kill(id);
    if (process.faulted || std::holds_alternative<Abandon>(order)) return;

    if (const auto* drop = std::get_if<DropCircuit>(&order)) {
        process.keys.erase(drop->circuit);
    } else if (const auto* build = std::get_if<BuildMatrices>(&order)) {
        const auto failure = shortage();
        outbox.push_back(failure ? Report{CircuitRefused{build->circuit, *failure}} : MatricesBuilt{build->circuit});
    } else if (const auto* load = std::get_if<LoadKey>(&order)) {
        if (const auto failure = shortage()) return void(outbox.emplace_back(CircuitRefused{load->circuit, *failure}));
        // A repeated refusal can pass for this load's, which is then ordered again.
        const auto refuses = [](const Report& report) { return std::holds_alternative<CircuitRefused>(report); };
        require(process.keys.insert(load->circuit).second ||
                    std::any_of(process.delivered.begin(), process.delivered.end(), refuses),
                "a worker loads a key once");
        outbox.emplace_back(KeyLoaded{load->circuit, chance(30) ? 4U : 1U, ~std::uint64_t{0}});
    } else if (const auto* synthesise = std::get_if<Synthesise>(&order)) {
        this->synthesise(id, *synthesise);
    } else if (const auto* gather = std::get_if<Gather>(&order)) {
        outbox.emplace_back(WantSegments{gather->task});
    } else if (const auto* lease = std::get_if<Lease>(&order)) {
        fill(id, *lease);
    } else if (const auto* diagnose = std::get_if<Diagnose>(&order)) {
        outbox.emplace_back(NoCauseFound{diagnose->task});
    } else {
        prove(id, std::get<Prove>(order));
    }
}

void Simulator::synthesise(WorkerId id, const Synthesise& order) {
    auto& outbox = processes_.at(id).outbox;
    const std::uint64_t needed = jobs_.at(order.task.job).input_memory_bytes;
    if (needed > order.input_memory_bytes) return void(outbox.emplace_back(NeedsMemory{order.task, needed}));
    const auto failure = shortage();
    outbox.push_back(failure ? Report{TaskFailed{order.task, *failure}} : WantSegments{order.task});
}

void Simulator::fill(WorkerId id, const Lease& lease) {
    auto& outbox = processes_.at(id).outbox;
    SimulatedJob& job = jobs_.at(lease.task.job);
    const bool is_wrong = std::exchange(job.is_flaky, false);
    for (const SegmentId segment : lease.segments) segments_.at(segment).content = lease.task;
    if (is_wrong) job.wrong_witnesses.insert(lease.task);
    let_go(id, lease.task);
    if (const auto failure = shortage()) return void(outbox.emplace_back(TaskFailed{lease.task, *failure}));
    outbox.emplace_back(Filled{lease.task, 1 + random_() % lease.segments.size(), 1, is_wrong ? 2U : 1U});
}

void Simulator::prove(WorkerId id, const Prove& order) {
    Process& process = processes_.at(id);
    if (faults_on_ && chance(2) && may_lose(id)) {  // It may go on reading its segments until it exits.
        process.faulted = true;
        process.outbox.emplace_back(DeviceFailed{process.device, order.task.job, "a sticky error"});
        return;
    }
    let_go(id, order.task);
    if (const auto failure = shortage()) return void(process.outbox.emplace_back(TaskFailed{order.task, *failure}));
    process.outbox.emplace_back(Released{order.task});
    SimulatedJob& job = jobs_.at(order.task.job);
    Proved proved{order.task, !jobs_.at(order.task.job).bad_witness, {.bytes = true_proof(order.blinding)}, {}};
    for (const JobId follower : followers_[order.task]) {
        for (const std::uint8_t byte : true_proof(jobs_.at(follower).submission.partitions[0].blinding))
            proved.proof.bytes.push_back(byte);
    }
    if (job.wrong_witnesses.contains(order.task)) {
        proved.valid = false;
        proved.proof.bytes.assign(1, 0);
    }
    if (faults_on_ && may_miscompute_ && chance(4) && ++job.wrong_proofs + 2 < max_invalid_proofs) {
        has_miscomputed_ = true;
        proved.valid = false;
        proved.proof.bytes.push_back(static_cast<std::uint8_t>(order.task.attempt));
    }
    process.outbox.emplace_back(std::move(proved));
}

}  // namespace millrace::scheduler
