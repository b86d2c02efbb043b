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
        unsigned proved = 0, failed = 0, deaths = 0, produced = 0, merged = 0, restarts = 0, destroyed_segments = 0;
    };

    /// With `faults`, workers die, stall, fail and miscompute, and the coordinator restarts; without, only bad
    /// witnesses may fail a job.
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
        /// Its circuit had failed, so a coordinator would not have accepted it.
        bool is_refused = false;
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
    void add_circuit();
    void submit();
    void disturb();
    void administer(WorkerId id);
    void restart_coordinator();
    bool advance_producer();
    bool advance(WorkerId id);
    void work(WorkerId id, const Order& order);
    void prove(WorkerId id, const Prove& order);

    std::mt19937_64 random_;
    bool faults_, faults_on_;
    Settings settings_;
    Scheduler scheduler_;
    Instant now_;
    std::map<WorkerId, Process> processes_;
    std::map<SegmentId, Segment> segments_;
    std::map<JobId, SimulatedJob> jobs_;
    /// What producers have yet to ask for, and to commit.
    std::vector<TaskId> unasked_;
    std::vector<Lease> granted_;
    std::set<CircuitId> lacking_densities_, producers_only_, failed_circuits_;
    std::map<CircuitId, CircuitAdded> circuits_;
    std::vector<CircuitId> open_circuits_;
    CircuitId last_circuit_ = 0;
    /// The riders of each task that gathers batches.
    std::map<TaskId, std::vector<JobId>> riders_;

    Tally tally_;
};

}  // namespace millrace::scheduler
