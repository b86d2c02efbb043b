#pragma once

#include <functional>
#include "common/protocol/owner.hpp"
#include "coordinator/scheduler/budget.hpp"
#include "coordinator/scheduler/joint_pass.hpp"
#include "coordinator/scheduler/pacer.hpp"

namespace millrace::scheduler {

/// Decides who does what, with which segments. It does no I/O and reads no clock: the same events at the same times
/// give the same commands.
class Scheduler {
public:
    explicit Scheduler(const Settings& settings) : state_{settings} {}
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;

    std::vector<Command> on(const Event& event, Instant now);

    [[nodiscard]] Load load() const;
    [[nodiscard]] std::uint64_t unfinished_partitions_of(UserId user) const;
    [[nodiscard]] std::vector<DeviceStatus> devices(Instant now) const { return state_.health.status(now); }
    [[nodiscard]] std::vector<NodeStatus> nodes() const;
    /// Fills in everything but the pid. The worker must have enlisted and not exited.
    [[nodiscard]] WorkerStatus worker_status(WorkerId id, Instant now) const;
    /// The job must not have ended.
    [[nodiscard]] Progress progress(JobId id) const;

    /// Why unfinished jobs are not being worked on, if the host is the cause. Otherwise empty.
    [[nodiscard]] std::string waiting_for(Instant now) const;

    /// Whether any of the job's partitions has left the queue.
    [[nodiscard]] bool is_in_hand(JobId id) const;
    /// Whether the job waits for something that only this host lacks, with no end in sight.
    [[nodiscard]] bool is_held_up(JobId id) const;
    [[nodiscard]] bool holds_work(WorkerId id) const;
    /// Whether anything waits for the worker: for its work, or for it to start or exit.
    [[nodiscard]] bool is_awaited(WorkerId id) const {
        return holds_work(id) || state_.workers.at(id).state != Worker::State::serving;
    }
    /// Whether stopping now would throw work away that is about to end.
    [[nodiscard]] bool has_work_in_flight() const;

    [[nodiscard]] std::optional<Demand> demand_for(CircuitId id) const { return pacer_.demand_for(id); }
    /// The description of each device that takes work.
    [[nodiscard]] std::vector<std::string> serving_devices() const;
    /// Whether a synthesis process and a device both take work.
    [[nodiscard]] bool has_both_roles() const;

private:
    // control.cpp
    void handle(const Stopping& event);
    void handle(const SlotsChanged& event);
    void handle(const WorkerDrained& event);
    static void handle(WorkerId id, Worker& worker, const Leaving& report);
    void handle(const QuarantinesLifted& event);
    void handle(const KeyWanted& event);
    void handle(const Tick& event);
    void release_leavers();

    // residence.cpp
    void arrange_residence();
    void admit_waiting_circuits();
    void set_residence(Circuit& circuit, Circuit::Residence residence);
    bool yield_one(const std::function<bool(const Circuit&)>& may_yield);
    bool yield_idle_circuit();
    void drop_spare_keys_for(const Circuit& newcomer);
    [[nodiscard]] bool has_had_its_turn(const Circuit& holder, const Circuit& waiter) const;
    void unload_if_unused(CircuitId id, Circuit& circuit);
    bool make_room(std::uint64_t bytes, const Circuit& for_circuit);
    void lend_spare_memory();

    // shortages.cpp
    [[nodiscard]] bool waits_out(const Failure& failure) const;
    [[nodiscard]] bool load_waits_out(const Circuit& circuit, const Failure& failure) const;
    void pause(Circuit& circuit, const Failure& failure);
    void retry_later(Partition& partition, const Failure& failure);
    void end_pauses();

    // workers.cpp
    void handle(const WorkerEnlisted& event);
    void handle(const WorkerReported& event);
    void handle(const WorkerExited& event);
    void handle(WorkerId id, Worker& worker, const Ready& report);
    void handle(WorkerId id, Worker& worker, const DeviceFailed& report);
    static void handle(WorkerId, Worker& worker, const Described& report) {
        worker.traits.description = report.description;
    }
    // These reports are for other parts of the coordinator.
    static void handle(WorkerId, Worker&, const Marked&) {}
    static void handle(WorkerId, Worker&, const Preparing&) {}
    static void handle(WorkerId, Worker&, const Logged&) {}
    static void handle(WorkerId, Worker&, const WantDerivedKey&) {}
    static void handle(WorkerId, Worker&, const DerivationEnded&) {}
    static void handle(WorkerId, Worker&, const DerivedKeyJudged&) {}
    static void handle(WorkerId, Worker&, const KeyState&) {}
    void blame(const std::string& device, std::optional<JobId> job, const std::string& message);
    void dismiss(WorkerId id);
    void write_off(WorkerId id, Worker& worker, const std::string& cause);

    // circuits.cpp
    void handle(const CircuitAdded& event);
    void handle(const CircuitRemoved& event);
    void handle(const CriticalWorkExpected& event);
    void handle(const DensitiesArrived& event);
    void handle(WorkerId id, Worker& worker, const MatricesBuilt& report);
    void handle(WorkerId id, Worker& worker, const KeyLoaded& report);
    static void handle(WorkerId id, Worker& worker, const KeyEvicted& report);

    void handle(WorkerId id, Worker& worker, const CircuitRefused& report);
    void refuse_load(CircuitId id, Circuit& circuit, const Failure& failure);
    void fail_circuit(CircuitId id, const Failure& failure, bool keeps_jobs = false);
    bool load_circuit(CircuitId id, Circuit& circuit);
    void settle_circuit(CircuitId id, Circuit& circuit);
    [[nodiscard]] bool in_use(CircuitId id) const;
    void drop_unused_circuits();

    // copies.cpp
    void handle(WorkerId id, Worker& worker, const WantCopy& report);
    void handle(WorkerId id, Worker& worker, const CopyFilled& report);
    void handle(WorkerId id, Worker& worker, const CopyReleased& report);
    bool serve_copies();
    bool reserve_copy(const CopyId& id, Copy& copy);
    [[nodiscard]] std::uint64_t bytes_beside_copy() const;
    void destroy_copy(const CopyId& id, Copy& copy);
    void refuse_unloaded_copy(WorkerId worker, const CopyId& copy);
    void drop_copies(CircuitId circuit);

    // jobs.cpp
    void handle(const JobSubmitted& event);
    void handle(const JobCancelled& event);
    void handle(WorkerId id, Worker& worker, const WantSegments& report);
    void handle(WorkerId id, Worker& worker, const Filled& report);
    void handle(WorkerId id, Worker& worker, const NoCauseFound& report);
    void handle(WorkerId id, Worker& worker, const Released& report);
    void handle(WorkerId id, Worker& worker, const Proved& report);
    void handle(WorkerId id, Worker& worker, const TaskFailed& report);
    void handle(WorkerId id, Worker& worker, const NeedsMemory& report);
    void follow(AttemptHistory::Next next, const Task& task, const Proved& report, const Worker& worker);
    Partition* current_partition(const TaskId& task);
    Task close_task(Worker& worker, const TaskId& id);
    void requeue(const Turn& turn);
    void record_proof(JobId id, std::uint32_t index, const PartitionResult& proved);
    void end_job(JobId id, JobOutcome outcome);
    void count_unfinished(UserId user, std::int64_t more_partitions);
    void fail_jobs(const std::function<bool(const Job&)>& is_doomed, const Failure& failure);

    // merging.cpp
    Gather gather(Circuit& circuit, const TaskId& task_id, Task& task);
    void requeue_followers(Partition& leader);
    void deliver_to_followers(Partition& leader, PartitionResult& proved, const std::string& description);

    // dispatch.cpp
    void dispatch();
    bool start_synthesis();
    void start_synthesis(Circuit& circuit, const Turn& turn, WorkerId id, NodeId home);

    // proofs.cpp
    struct ProofPass;
    bool start_proofs();
    std::optional<std::pair<WorkerId, Turn>> start_usual_proofs(const std::set<Turn>& deferred);
    [[nodiscard]] std::uint64_t second_opinion_bytes(const Turn& turn, const Worker& worker) const;
    bool start_second_opinion(WorkerId id, const Turn& turn);
    std::optional<WorkerId> choose_prover(const Turn& turn, const FilledPartition& filled, ProofPass& pass) const;
    [[nodiscard]] bool may_use_all_nodes(const Worker& worker, CircuitId circuit) const;
    void start_proof(WorkerId id, const Turn& turn, FilledPartition filled, const std::vector<Turn>& companions = {});

    // order.cpp
    void prevent_starvation(const Turn& started);
    [[nodiscard]] std::vector<Turn> overtaken_by(const Turn& turn) const;
    [[nodiscard]] Turn next_turn(const Circuit& circuit) const;
    Turn book_turn(Turn turn);
    void change_turn(const Turn& turn);

    // leases.cpp
    [[nodiscard]] std::map<Turn, std::pair<WorkerId, TaskId>> waiting_for_leases() const;
    bool grant_leases();
    std::optional<std::vector<SegmentId>> take_lease(const Turn& turn, NodeId node, std::uint64_t count,
                                                     std::set<NodeId>& full_nodes);
    bool lease_to_worker(WorkerId id, const TaskId& task_id, std::set<NodeId>& full_nodes);

    bool admit(const Circuit& circuit, const Turn& turn);
    bool give_up_last_after(const std::optional<Turn>& turn);
    void abandon(WorkerId worker, const TaskId& task);

    // producers.cpp
    void handle(const LeaseWanted& event);
    void handle(const Committed& event);
    void handle(const ProducerLeft& event);
    void handle(const LeaseFailed& event);
    bool lease_to_producer(const Turn& turn, std::set<NodeId>& full_nodes);

    bool fail_stranded_producer(std::uint64_t wanted_bytes);

    void check_invariants() const;

    template <class... Args>
    void mark(std::string_view event, std::optional<TaskId> task, fmt::format_string<Args...> details, Args&&... args) {
        if (state_.settings.timeline)
            commands_.emplace_back(Mark{event, task, fmt::format(details, std::forward<Args>(args)...)});
    }

    void send(WorkerId worker, Order order) { commands_.emplace_back(SendOrder{worker, std::move(order)}); }
    void add_time_since(std::vector<Timing>& timings, const std::string& name, Instant started) const;

    State state_;
    Budget budget_{state_};
    Pacer pacer_{state_};
    Shares shares_;
    /// Only users who have some.
    std::map<UserId, std::uint64_t> unfinished_by_user_;
    std::map<std::uint64_t, JobId> jobs_by_arrival_;
    /// How many segments each producer waits for.
    std::map<Turn, std::uint64_t> producers_waiting_;
    /// The first partition that the budget keeps from its lease.
    std::optional<Turn> lease_refused_;
    /// Partitions that keep meeting a shortage, each with the number of ticks for which it still lets others go first.
    std::map<std::pair<JobId, std::uint32_t>, unsigned> set_aside_;

    /// A step of `dispatch` has freed or changed something that an earlier step looks at.
    bool dispatches_again_ = false;
    bool short_of_memory_ = false, stopping_ = false;
    std::uint64_t arrivals_ = 0, unfinished_partitions_ = 0, produced_jobs_ = 0;
    std::uint64_t started_proofs_ = 0, critical_run_ = 0, residence_changes_ = 0;
    std::uint64_t proved_jobs_ = 0, failed_jobs_ = 0;

    std::vector<Command> commands_;
};

}  // namespace millrace::scheduler
