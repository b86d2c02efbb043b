#pragma once

#include <deque>
#include <random>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

/// Plays a cluster against the real scheduler, one random step at a time. It keeps its own account of who can touch
/// each segment, and throws `std::logic_error` when a command breaks a rule. A seed replays a run.
class Simulator {
public:
    struct Tally {
        unsigned proved = 0, failed = 0, deaths = 0, produced = 0, merged = 0, restarts = 0, destroyed_segments = 0,
                 shortages = 0, flaky = 0, evictions = 0;
    };

    /// With `faults`, workers die, stall, fail and miscompute, the host runs short of things, witness programs are
    /// flaky and the coordinator restarts, at times with a smaller budget. A good job fails in neither case.
    Simulator(std::uint64_t seed, bool faults);

    /// Runs until the faults have stopped and the cluster is quiet, then checks that nothing is left over.
    Tally run();

private:
    struct Process {
        Role role = Role::synth;
        std::string device;
        std::uint32_t depth = 1;
        bool alive = true, exit_noticed = false, faulted = false;
        /// Steps that it will sit out.
        unsigned stalled = 0;
        std::deque<Order> inbox;
        std::deque<Report> outbox;
        std::vector<Report> delivered;
        std::set<CircuitId> keys;
        /// Those that the scheduler may believe it to hold.
        std::set<TaskId> tasks;
        /// Each order to load, until the next report about its circuit has been delivered.
        std::set<CircuitId> loads;
        /// For each key that it was told to drop: whether it has been told to load it again.
        std::map<CircuitId, bool> reloaded;
    };
    struct Segment {
        UserId user = 0;
        /// The one process that may write or read it, and for what.
        std::optional<std::pair<WorkerId, TaskId>> holder;
        std::optional<TaskId> content;
        bool destroyed = false;
    };
    struct SimulatedJob {
        JobSubmitted submission;
        bool bad_witness = false;
        /// In segments, if it has a producer.
        std::uint64_t largest_lease = 0;
        /// Whether the next run of its witness program is wrong, and the attempts for which one was.
        bool is_flaky = false;
        std::set<TaskId> wrong_witnesses;
        std::uint64_t input_memory_bytes = 0;
        /// Deaths and wrong proofs that it has met. A job that meets many is rightly given up, so they are limited.
        unsigned losses = 0, wrong_proofs = 0;
        bool ended = false, cancelled = false;
        /// What the store has.
        std::map<std::uint32_t, PartitionResult> proved;
    };

    bool chance(unsigned percent) { return random_() % 100 < percent; }
    void run_until_quiet();
    void feed(const Event& event);
    void take(const SendOrder& command);
    void take(const JobEnded& command);
    void hold(WorkerId worker, const TaskId& task, const std::vector<SegmentId>& segments);
    void let_go(WorkerId worker, std::optional<TaskId> task);

    void spawn(Role role, const std::string& device);
    void kill(WorkerId id);
    bool may_lose(WorkerId id);
    void check_failure(const SimulatedJob& job, const Failure& failure) const;
    std::optional<Failure> shortage();
    void synthesise(WorkerId id, const Synthesise& order);
    void fill(WorkerId id, const Lease& lease);
    void add_circuit();
    void submit();
    void disturb();
    void administer(WorkerId id);
    void restart_coordinator(std::uint64_t budget_bytes);
    bool advance_producer();
    bool advance(WorkerId id);
    void work(WorkerId id, const Order& order);
    void prove(WorkerId id, const Prove& order);

    std::mt19937_64 random_;
    bool faults_, faults_on_;
    /// Whether every prover is a CPU, so that keys count against the budget.
    bool on_cpu_;
    /// In every other run, no device ever does.
    bool may_miscompute_, has_miscomputed_ = false;
    Settings settings_;
    std::optional<Scheduler> scheduler_;
    Instant now_;
    std::map<WorkerId, Process> processes_;
    std::map<SegmentId, Segment> segments_;
    std::map<JobId, SimulatedJob> jobs_;
    /// What producers have yet to ask for, and to commit.
    std::vector<TaskId> unasked_;
    std::vector<Lease> granted_;
    std::set<CircuitId> lacking_densities_, producers_only_, loaded_circuits_, refused_circuits_;
    /// Workers lost while they may have been loading each circuit.
    unsigned load_losses_ = 0;
    std::map<CircuitId, CircuitAdded> circuits_;
    std::vector<CircuitId> open_circuits_;
    CircuitId last_circuit_ = 0;
    /// The followers of each task that gathers batches.
    std::map<TaskId, std::vector<JobId>> followers_;

    Tally tally_;
};

}  // namespace millrace::scheduler
