#pragma once

#include <map>
#include <set>

#include "coordinator/scheduler/device_health.hpp"
#include "coordinator/scheduler/estimate.hpp"
#include "coordinator/scheduler/queue.hpp"
#include "coordinator/scheduler/retry_policy.hpp"

/// The scheduler's records. A partition of an unfinished job is in exactly one place: its circuit's queue, the
/// set-aside list, a worker's task, the filled partitions, or its job's proofs. A producer's partition waits with its
/// producer instead of in the queue. A partition merged into another's batch moves with that batch.
namespace millrace::scheduler {

/// A small commitment job whose batch is merged into that of another job, its leader. The follower may have ended.
struct Follower {
    JobId job = 0;
    std::uint64_t polynomials = 0;
};

struct Partition {
    PartitionInput input;
    Turn turn;
    /// The current attempt. A task with another attempt number is stale.
    std::uint32_t attempt = 0;
    bool needs_diagnosis = false;
    /// As in `Filled`.
    bool is_calculated = false;
    /// Whether an attempt has met a shortage.
    bool has_waited = false;
    /// Memory needed beyond an ordinary partition's, for a large input or a producer's plain vectors.
    std::uint64_t extra_bytes = 0;
    /// Whether the current attempt has reached a device.
    bool reached_device = false;
    AttemptHistory history;
    /// The jobs merged into the current attempt, in the order of their polynomials.
    std::vector<Follower> followers;
};

struct Job {
    CircuitId circuit = 0;
    UserId user = 0;
    Instant deadline;
    JobOrigin origin = JobOrigin::submitted;
    Operation operation = Operation::prove;
    std::vector<Partition> partitions;
    std::uint32_t proved = 0;
    JobResult result;
    /// Whether the job arrived before its circuit was ready. If so, its timings include the circuit's.
    bool awaited_circuit = false;
    bool is_following = false;

    [[nodiscard]] bool is_produced() const { return origin == JobOrigin::producer; }
};

struct Circuit {
    CircuitAdded definition;
    enum class Matrices : std::uint8_t { missing, building, built } matrices = Matrices::missing;
    /// Whether the circuit holds its share of the memory budget.
    enum class Residence : std::uint8_t {
        evicted,   ///< It holds nothing, and nobody needs it.
        waiting,   ///< It holds nothing until there is room for all that it needs.
        admitted,  ///< It has that room.
        yielding,  ///< It starts no partition, and gives its room up when the last has ended.
    } residence = Residence::waiting;
    /// When its residence last changed, or it became ready.
    Instant since;
    /// Orders the changes of residence.
    std::uint64_t change_number = 0;
    /// Whether a partition has gone to a device since it was admitted.
    bool has_been_served = false;
    bool ready = false, removed = false, expects_critical = false, evicts_when_idle = false;
    bool was_ready = false;
    /// Someone who adds or preloads it is waiting for it to be ready.
    bool is_awaited = false;
    /// It has met a shortage, so nothing starts for it until the next tick.
    bool is_paused = false;
    /// What the shortage was. Cleared when the circuit makes progress again.
    std::string shortage;
    /// The budget was too small for the circuit. Its stored jobs stay, for a restart with a larger budget.
    bool keeps_jobs = false;
    /// What its witness source takes for one partition.
    std::uint64_t source_bytes = 0;
    /// The `extra_bytes` of those partitions that have any, with their jobs.
    std::multiset<std::pair<std::uint64_t, JobId>> extras;
    Instant last_used;
    std::optional<Failure> failure;
    /// Why the last worker to refuse the key did so.
    std::optional<Failure> refusal;
    /// Devices that are known to have room for the key, even while their workers restart.
    std::set<std::string> fitting_devices;
    /// Workers lost while they loaded it, since the last load that succeeded.
    unsigned losses = 0;
    std::uint64_t jobs = 0;
    Queue queue;
    std::vector<Timing> timings;

    /// The fraction of a synthesis's time for which it holds its lease.
    Estimate writing_share;
    double key_load_ms = 0;
    /// The size of its last partition in segments, or 0 before the first.
    std::uint64_t partition_bytes = 0;

    [[nodiscard]] bool has_loaded() const { return was_ready || definition.is_restored; }
    /// It has never loaded and has no job, so refusing it loses nothing.
    [[nodiscard]] bool is_on_trial() const { return !has_loaded() && jobs == 0; }
    [[nodiscard]] bool is_needed() const { return !failure && (jobs > 0 || (is_awaited && !removed)); }
    [[nodiscard]] bool has_room() const { return residence >= Residence::admitted; }
    [[nodiscard]] bool may_start_work() const { return residence == Residence::admitted && !is_paused; }
    /// What a synthesis process needs for a partition with an ordinary input.
    [[nodiscard]] std::uint64_t witness_bytes() const { return definition.needs.witness_bytes + source_bytes; }

    [[nodiscard]] std::uint64_t largest_extra_bytes() const { return extras.empty() ? 0 : extras.rbegin()->first; }
    void set_extra_bytes(Partition& partition, std::uint64_t bytes) {
        if (partition.extra_bytes != 0) extras.erase(extras.find({partition.extra_bytes, partition.turn.job}));
        partition.extra_bytes = bytes;
        if (bytes != 0) extras.emplace(bytes, partition.turn.job);
    }
};

/// A task lasts until its worker ends it or exits, even if its job has ended: until then it holds its lease.
struct Task {
    enum class Stage : std::uint8_t { reading, wanting_segments, writing, diagnosing, proving } stage = Stage::reading;
    Turn turn;
    CircuitId circuit = 0;
    /// The node whose devices the partition is meant for.
    NodeId home = any_node;
    Instant started, stage_started;
    double lease_wait_ms = 0;
    /// The node's `work_ms` when the task started.
    double node_work_ms = 0;
    /// How many segments the lease must have.
    std::uint64_t segments = 0;
    std::vector<SegmentId> lease;
    std::uint64_t bytes = 0;
    /// Memory that the worker holds outside the segments: a witness, or a key for a second opinion on the CPU.
    std::uint64_t held_bytes = 0;
    bool on_cpu = false, alone = false, produced = false;
    /// The task's job had already ended at the last tick.
    bool seen_in_vain = false;
};

/// A partition that lies in segments, waiting for a device.
struct FilledPartition {
    CircuitId circuit = 0;
    NodeId home = any_node;
    std::vector<SegmentId> lease;
    std::uint64_t bytes = 0;
    /// A producer wrote it, so it cannot be given up.
    bool produced = false;
    /// When it was filled.
    Instant since = {};
    /// The worker that has been told to sum its witness along with an earlier partition's.
    std::optional<WorkerId> summed_by = {};
};

/// Part of a key in the host's memory, for the devices of one node to stream.
struct Copy {
    /// Whether its memory exists, and so counts against the budget.
    bool reserved = false;
    bool filled = false;
    /// Until the copy is filled, its only holder is the worker that fills it.
    std::set<WorkerId> holders;
    std::set<WorkerId> waiters;
};

/// A GPU worker's key, or the matrices that a synthesis process is building.
struct Holding {
    enum class State : std::uint8_t { loading, resident, refused } state = State::loading;
    Instant started;
    /// A resident key that its worker must load again for the next partition.
    bool evicted = false;
    /// As in `KeyLoaded`.
    std::uint32_t joint_partitions = 1;
    std::uint64_t joint_bytes = 0;
};

struct Worker {
    Role role = Role::synth;
    enum class State : std::uint8_t { starting, serving, exiting } state = State::starting;
    Ready traits;
    std::map<CircuitId, Holding> holdings;
    std::map<TaskId, Task> tasks;
    std::uint64_t completed = 0;
    std::uint64_t lent_bytes = 0;
    bool drained = false, leaving = false;

    [[nodiscard]] bool takes_work() const { return state == State::serving && !drained && !leaving; }
    [[nodiscard]] bool can_synthesise() const {
        return role == Role::synth && takes_work() && tasks.empty() && holdings.empty();
    }

    /// How many of the circuit's partitions of that size share a pass over its bases here.
    [[nodiscard]] std::uint32_t joint_partitions(CircuitId circuit, std::uint64_t bytes) const {
        const auto found = holdings.find(circuit);
        return found != holdings.end() && bytes > 0 && bytes <= found->second.joint_bytes
                   ? found->second.joint_partitions
                   : 1;
    }
    [[nodiscard]] bool has(CircuitId circuit, Holding::State wanted) const {
        const auto found = holdings.find(circuit);
        return found != holdings.end() && found->second.state == wanted;
    }
};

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

/// Everything that the scheduler knows. Only the `Scheduler` changes it; its `Budget` and its `Pacer` read it.
struct State {
    Settings settings;
    std::map<WorkerId, Worker> workers;
    std::map<CircuitId, Circuit> circuits;
    std::map<JobId, Job> jobs;
    std::map<Turn, FilledPartition> filled;
    /// The leases that producers are writing.
    std::map<TaskId, FilledPartition> productions;
    std::map<CopyId, Copy> copies;
    DeviceHealth health;
    /// The time of the event being handled.
    Instant now;

    [[nodiscard]] double ms_since(Instant then) const {
        return std::chrono::duration<double, std::milli>(now - then).count();
    }
    [[nodiscard]] bool can_prove(const Worker& worker) const;
    [[nodiscard]] bool holds_key(const Circuit& circuit) const;
    [[nodiscard]] bool is_stranded(const Circuit& circuit) const;
    [[nodiscard]] std::uint64_t produced_segments(CircuitId circuit) const;
};

}  // namespace millrace::scheduler
