#pragma once

#include <map>
#include <set>

#include "coordinator/scheduler/retry_policy.hpp"

/// The scheduler's records. A partition of an unfinished job is in exactly one place: its circuit's queue, a worker's
/// task, the filled partitions, or its job's proofs.
namespace millrace::scheduler {

/// A partition's place in every queue: the highest priority first, then the oldest job.
struct Turn {
    Priority priority = Priority::normal;
    JobId job = 0;
    std::uint32_t partition = 0;

    friend bool operator<(const Turn& left, const Turn& right) {
        return std::tie(right.priority, left.job, left.partition) < std::tie(left.priority, right.job, right.partition);
    }
};

struct Partition {
    PartitionInput input;
    /// A task with another attempt number no longer speaks for the partition.
    std::uint32_t attempt = 0;
    bool needs_diagnosis = false;
    AttemptHistory history;
};

struct Job {
    CircuitId circuit = 0;
    UserId user = 0;
    Priority priority = Priority::normal;
    std::vector<Partition> partitions;
    std::uint32_t proved = 0;
    JobResult result;
    /// Whether it came before its circuit was ready, so that the circuit's timings are its own.
    bool awaited_circuit = false;
};

struct Circuit {
    CircuitAdded definition;
    enum class Matrices : std::uint8_t { missing, building, built } matrices = Matrices::missing;
    bool ready = false, removed = false;
    std::optional<Failure> failure;
    /// Why the last worker to refuse the key did so.
    std::optional<Failure> refusal;
    /// Devices that are known to have room for the key, even while their workers restart.
    std::set<std::string> fitting_devices;
    /// Workers lost while they loaded it, since the last load that succeeded.
    unsigned losses = 0;
    std::uint64_t jobs = 0;
    std::set<Turn> queue;
    std::vector<Timing> timings;
};

/// A task lasts until its worker ends it or exits, even if its job has ended: until then it holds its lease.
struct Task {
    enum class Stage : std::uint8_t { reading, wanting_segments, writing, diagnosing, proving } stage = Stage::reading;
    Turn turn;
    CircuitId circuit = 0;
    Instant started;
    std::vector<SegmentId> lease;
    std::uint64_t bytes = 0;
    bool on_cpu = false, alone = false;
};

/// A partition that lies in segments, waiting for a device.
struct FilledPartition {
    CircuitId circuit = 0;
    std::vector<SegmentId> lease;
    std::uint64_t bytes = 0;
};

/// Part of a key in the host's memory, for the devices of one node to stream.
struct Copy {
    /// Whether its memory exists, and so counts against the budget.
    bool reserved = false;
    bool filled = false;
    /// Until it is filled, its only holder is its filler.
    std::set<WorkerId> holders;
    std::set<WorkerId> waiters;
};

/// A GPU worker's key, or the matrices that a synthesis process is building.
struct Holding {
    enum class State : std::uint8_t { loading, resident, refused } state = State::loading;
    Instant started;
};

struct Worker {
    Role role = Role::synth;
    enum class State : std::uint8_t { starting, serving, exiting } state = State::starting;
    Ready traits;
    std::map<CircuitId, Holding> holdings;
    std::map<TaskId, Task> tasks;
    std::uint64_t completed = 0;
    std::uint64_t lent_bytes = 0;

    [[nodiscard]] bool has(CircuitId circuit, Holding::State wanted) const {
        const auto found = holdings.find(circuit);
        return found != holdings.end() && found->second.state == wanted;
    }
};

}  // namespace millrace::scheduler
