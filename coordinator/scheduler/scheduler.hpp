#pragma once

#include <functional>
#include "common/protocol/owner.hpp"
#include "coordinator/scheduler/device_health.hpp"
#include "coordinator/scheduler/segment_pool.hpp"
#include "coordinator/scheduler/state.hpp"

namespace millrace::scheduler {

struct Settings {
    /// Covers segments, witnesses, matrices, what devices stream, and the keys and working memory of CPU back ends.
    std::uint64_t budget_bytes = 0;
    std::uint64_t segment_bytes = 0;
    bool packed = true;
    /// Whether CPU workers are lent spare memory.
    bool precompute = false;
    /// How many syntheses run at once on each node, whatever the devices need; 0 to pace them.
    unsigned synthesis_slots = 0;
    /// Whether one synthesis process on each node is there only for critical work.
    bool spare_synthesiser = false;
    bool timeline = false;
    bool huge_pages = false;
    /// Whether jobs wait out a shortage or a quarantine. A private cluster has no operator to end one, so its jobs
    /// fail.
    bool waits_for_host = false;
};

/// How many more partitions of a circuit a host would start now, if they had at least that priority.
struct Hunger {
    Priority lowest = Priority::low;
    std::uint32_t partitions = 0;
};

/// Decides who does what, with which segments. It does no I/O and reads no clock: the same events at the same times
/// give the same commands.
class Scheduler {
public:
    explicit Scheduler(const Settings& settings) : settings_(settings) {}

    std::vector<Command> on(const Event& event, Instant now);

    [[nodiscard]] Load load() const;
    [[nodiscard]] std::vector<DeviceStatus> devices(Instant now) const { return health_.status(now); }
    [[nodiscard]] std::vector<NodeStatus> nodes() const;
    /// All but the pid, of a worker that has enlisted and not exited.
    [[nodiscard]] WorkerStatus worker_status(WorkerId id, Instant now) const;
    /// Of a job that has not ended.
    [[nodiscard]] Progress progress(JobId id) const;

    /// Why unfinished jobs are not being worked on, if the host is the cause. Otherwise empty.
    [[nodiscard]] std::string waiting_for(Instant now) const;

    /// Whether any of its partitions has left the queue.
    [[nodiscard]] bool is_in_hand(JobId id) const;
    /// Whether the job waits for something that only this host lacks, with no end in sight.
    [[nodiscard]] bool is_held_up(JobId id) const;
    [[nodiscard]] bool holds_work(WorkerId id) const;
    /// Whether anything waits for the worker: for its work, or for it to start or exit.
    [[nodiscard]] bool is_awaited(WorkerId id) const {
        return holds_work(id) || workers_.at(id).state != Worker::State::serving;
    }
    /// Whether stopping now would throw work away that is about to end.
    [[nodiscard]] bool has_work_in_flight() const;

    [[nodiscard]] std::optional<Hunger> hunger_for(CircuitId id) const;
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
    [[nodiscard]] bool has_had_its_turn(const Circuit& holder, const Circuit& waiter) const;
    void unload_if_unused(CircuitId id, Circuit& circuit);
    [[nodiscard]] bool is_stranded(const Circuit& circuit) const;
    [[nodiscard]] bool holds_key(const Circuit& circuit) const;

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
    // These are for people.
    static void handle(WorkerId, Worker&, const Marked&) {}
    static void handle(WorkerId, Worker&, const Preparing&) {}
    static void handle(WorkerId, Worker&, const Logged&) {}
    void blame(const std::string& device, std::optional<JobId> job, const std::string& message);
    void dismiss(WorkerId id);
    void write_off(WorkerId id, Worker& worker, const std::string& cause);
    [[nodiscard]] bool can_prove(const Worker& worker) const;
    [[nodiscard]] static bool can_synthesise(const Worker& worker);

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
    void drop_copies(CircuitId circuit);

    // budget.cpp
    [[nodiscard]] std::uint64_t promised_bytes() const;
    [[nodiscard]] std::uint64_t partition_bytes(const Circuit& circuit) const;
    [[nodiscard]] std::uint64_t largest_partition_bytes() const;
    [[nodiscard]] std::uint64_t task_bytes() const;
    [[nodiscard]] std::uint64_t critical_room_bytes() const;
    [[nodiscard]] std::uint64_t reserved_bytes() const;
    [[nodiscard]] std::uint64_t pool_capacity(std::uint64_t more_reserved_bytes = 0) const;
    [[nodiscard]] static std::uint64_t host_bytes(const CircuitNeeds& needs, const Worker& worker);
    [[nodiscard]] std::uint64_t first_key_bytes(const Circuit& circuit) const;
    [[nodiscard]] std::uint64_t unloaded_key_bytes() const;
    [[nodiscard]] std::uint64_t footprint_bytes(const Circuit& circuit) const;
    [[nodiscard]] bool circuits_fit(const Circuit* newcomer, bool with_yielding) const;
    [[nodiscard]] std::optional<Failure> check_fit_alone(const Circuit& circuit) const;
    void fail_oversized_jobs(const Circuit& circuit);
    [[nodiscard]] bool has_room_for_key(const Circuit& circuit, const Worker& worker) const;
    bool make_room(std::uint64_t bytes, const Circuit& for_circuit);
    void lend_spare_memory();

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
    void fail_jobs(const std::function<bool(const Job&)>& is_doomed, const Failure& failure);

    // merging.cpp
    Gather gather(Circuit& circuit, const TaskId& task_id, Task& task);
    void requeue_riders(Partition& carrier);
    void deliver_to_riders(Partition& carrier, PartitionResult& proved, const std::string& description);

    // dispatch.cpp
    void dispatch();

    // proofs.cpp
    struct ProofPass;
    bool start_proofs();
    std::optional<std::pair<WorkerId, Turn>> start_usual_proofs(const std::set<Turn>& deferred);
    [[nodiscard]] std::uint64_t second_opinion_bytes(const Turn& turn, const Worker& worker) const;
    bool start_second_opinion(WorkerId id, const Turn& turn);
    std::optional<WorkerId> choose_prover(const Turn& turn, const FilledPartition& filled, ProofPass& pass) const;
    void start_proof(WorkerId id, const Turn& turn, FilledPartition filled);

    // order.cpp
    void prevent_starvation(const Turn& started);
    void change_turn(const Job& job, Partition& partition, const Turn& turn);

    // leases.cpp
    [[nodiscard]] std::map<Turn, std::pair<WorkerId, TaskId>> waiting_for_leases() const;
    bool grant_leases();
    std::optional<std::vector<SegmentId>> take_lease(const Turn& turn, NodeId node, std::uint64_t count,
                                                     std::set<NodeId>& full_nodes);
    bool lease_to_worker(WorkerId id, const TaskId& task_id, std::set<NodeId>& full_nodes);
    [[nodiscard]] bool outgrows_share(NodeId node, std::uint64_t count) const;
    bool admit(const Circuit& circuit, const Turn& turn);
    bool give_up_last_after(const std::optional<Turn>& turn);
    void abandon(WorkerId worker, const TaskId& task);

    // producers.cpp
    void handle(const LeaseWanted& event);
    void handle(const Committed& event);
    void handle(const ProducerLeft& event);
    void handle(const LeaseFailed& event);
    bool lease_to_producer(const Turn& turn, std::set<NodeId>& full_nodes);
    [[nodiscard]] std::uint64_t produced_segments(CircuitId circuit) const;
    bool fail_stranded_producer(std::uint64_t wanted_bytes);

    // pacing.cpp

    bool start_synthesis();
    [[nodiscard]] std::vector<Supply> supplies(const Circuit& circuit, const Turn& turn) const;
    std::optional<std::pair<WorkerId, NodeId>> place_synthesis(const Circuit& circuit, const Turn& turn);
    [[nodiscard]] NodeId neediest_node(const Circuit& circuit, const Turn& turn) const;
    [[nodiscard]] bool has_synthesiser_for(bool critical) const;
    std::optional<WorkerId> find_synthesiser(NodeId node, bool critical, bool overdue);
    [[nodiscard]] unsigned synthesisers_on(NodeId node) const;
    [[nodiscard]] unsigned synthesis_limit(NodeId node) const;
    void start_synthesis(Circuit& circuit, const Turn& turn, WorkerId id, NodeId home);

    // measurement.cpp
    void advance_clock(Instant now);
    void measure_synthesis(const Worker& worker, const Task& task);
    void measure_proof(const Worker& worker, const Task& task, const Proved& report);

    template <class... Args>
    void mark(std::string_view event, std::optional<TaskId> task, fmt::format_string<Args...> details, Args&&... args) {
        if (settings_.timeline)
            commands_.emplace_back(Mark{event, task, fmt::format(details, std::forward<Args>(args)...)});
    }
    [[nodiscard]] double ms_since(Instant then) const {
        return std::chrono::duration<double, std::milli>(now_ - then).count();
    }
    void send(WorkerId worker, Order order) { commands_.emplace_back(SendOrder{worker, std::move(order)}); }
    void add_time_since(std::vector<Timing>& timings, const std::string& name, Instant started) const;

    Settings settings_;
    std::map<WorkerId, Worker> workers_;
    std::map<CircuitId, Circuit> circuits_;
    std::map<JobId, Job> jobs_;
    std::map<Turn, FilledPartition> filled_;
    /// How many segments each producer waits for, and the leases that producers are writing.
    std::map<Turn, std::uint64_t> producers_waiting_;
    std::map<TaskId, FilledPartition> productions_;
    std::map<CopyId, Copy> copies_;
    SegmentPool pool_;
    DeviceHealth health_;
    std::map<NodeId, Node> nodes_;
    /// When each device last ended a partition.
    std::map<std::string, Instant> last_proofs_;
    /// The most that `task_bytes` have lately taken at once. The pool stays out of it, rather than shrink for each.
    std::uint64_t task_room_bytes_ = 0;
    /// The first partition that the budget keeps from its lease.
    std::optional<Turn> lease_refused_;
    /// Partitions that keep meeting a shortage, with the ticks for which they still let others go first.
    std::map<std::pair<JobId, std::uint32_t>, unsigned> set_aside_;
    /// Which kinds of prover have ever been ready. Only a CPU's keys count against the budget.
    bool has_cpu_ = false, has_gpu_ = false;
    /// A step of `dispatch` has freed or changed something that an earlier step looks at.
    bool dispatches_again_ = false;
    bool short_of_memory_ = false, stopping_ = false;
    std::uint64_t unfinished_partitions_ = 0, produced_jobs_ = 0;
    std::uint64_t started_proofs_ = 0, critical_run_ = 0, residence_changes_ = 0;
    std::uint64_t proved_jobs_ = 0, failed_jobs_ = 0;

    /// Of the event in hand.
    Instant now_;
    std::vector<Command> commands_;
};

}  // namespace millrace::scheduler
