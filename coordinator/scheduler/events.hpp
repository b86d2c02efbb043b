#pragma once

#include <chrono>
#include <map>
#include <variant>

#include "common/protocol/worker_messages.hpp"
#include "coordinator/job_origin.hpp"

namespace millrace::scheduler {

using namespace protocol;

using Instant = std::chrono::steady_clock::time_point;

/// What a circuit takes of the host's memory.
struct CircuitNeeds {
    std::uint64_t matrices_bytes = 0;
    /// In each worker that runs the CPU back end: the key, and working memory. That counts once, since only
    /// partitions too small to matter run side by side.
    std::uint64_t key_bytes = 0, working_bytes = 0;
    /// For one partition, at worst.
    std::uint64_t segments = 0;
    /// In a synthesis process, while it works on one partition.
    std::uint64_t witness_bytes = 0;
    /// In each worker of any back end, for checking a setup's commitments.
    std::uint64_t checking_bytes = 0;
};

struct CircuitAdded {
    CircuitId circuit = 0;
    CircuitNeeds needs;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    /// The key loads only after the matrices, which bring its densities or its decoded form.
    bool needs_decoding = false;
    /// It is ready once it is decoded, but its key loads only after `DensitiesArrived`.
    bool awaits_densities = false;
    /// A KZG setup has no matrices to build.
    bool is_setup = false;
    /// The id, if it is one of Filecoin's.
    std::string filecoin;
    /// It comes from the store, so it has loaded before, and nobody is waiting to hear that it does.
    bool is_restored = false;
};

struct DensitiesArrived {
    CircuitId circuit = 0;
};

/// It takes no more jobs, and is dropped when its last one ends.
struct CircuitRemoved {
    CircuitId circuit = 0;
};

/// Room and a process are kept for its critical jobs from now on, as they are once it has had one.
struct CriticalWorkExpected {
    CircuitId circuit = 0;
};

struct PartitionInput {
    std::string witness_name;
    Blinding blinding;
    /// Of a setup's partition, unless a producer writes it.
    BatchSize batch;
};

/// Among jobs of one priority, the earliest deadline goes first, and then the first to be submitted.
struct JobSubmitted {
    JobId job = 0;
    CircuitId circuit = 0;
    UserId user = 0;
    Priority priority = Priority::normal;
    std::vector<PartitionInput> partitions;
    Instant deadline = Instant::max();
    JobOrigin origin = JobOrigin::submitted;
    Operation operation = Operation::prove;
    /// Before a restart.
    std::map<std::uint32_t, PartitionResult> proved;
};

/// Fails the job, unless it has ended.
struct JobCancelled {
    JobId job = 0;
    Failure failure;
};

/// From a producer, at most once for a partition. Its attempt is always 0.
struct LeaseWanted {
    TaskId task;
    std::uint64_t segments = 0;
};

/// The partition lies in the first `segments` of its lease: at least one, unless the job has ended.
struct Committed {
    TaskId task;
    std::uint64_t segments = 0, bytes = 0;
};

/// The lease will not be committed, and may still be written. The job must have ended.
struct ProducerLeft {
    TaskId task;
};

/// The lease that was granted could not be handed to its producer.
struct LeaseFailed {
    TaskId task;
    Failure failure;
};

struct WorkerEnlisted {
    WorkerId worker = 0;
    Role role = Role::synth;
};

/// Any report may be late or repeated.
struct WorkerReported {
    WorkerId worker = 0;
    Report report;
};

/// The process is gone: it can no longer touch a segment.
struct WorkerExited {
    WorkerId worker = 0;
};

struct WorkerDrained {
    WorkerId worker = 0;
    bool drained = true;
};

/// An unwanted circuit is evicted once it has no jobs. A job wants it again.
struct KeyWanted {
    CircuitId circuit = 0;
    bool wanted = true;
};

struct SlotsChanged {
    unsigned slots = 0;
};

/// No more syntheses start.
struct Stopping {};

/// About once a second.
struct Tick {};

/// For one device, or if that is empty, for all.
struct QuarantinesLifted {
    std::string device;
};

using Event =
    std::variant<CircuitAdded, CircuitRemoved, CriticalWorkExpected, DensitiesArrived, JobSubmitted, JobCancelled,
                 LeaseWanted, Committed, ProducerLeft, LeaseFailed, WorkerEnlisted, WorkerReported, WorkerExited,
                 WorkerDrained, QuarantinesLifted, KeyWanted, SlotsChanged, Stopping, Tick>;

/// Whoever carries it out first gives the worker the files and segments that the order names.
struct SendOrder {
    WorkerId worker = 0;
    Order order;
};

/// To the producer that wanted it. It lasts until `Committed` or `ProducerLeft`, even if the job ends.
struct GrantLease {
    Lease lease;
};

/// These segments are free, and their ids will not be used again. A segment begins with the first lease that names it.
struct DestroySegments {
    std::vector<SegmentId> segments;
};

/// No worker maps the copy, or will once its circuit is dropped. A copy begins with the first order that names it.
struct DestroyCopy {
    CopyId copy;
};

/// Its matrices are built, and its key is on every worker that will take it. Once, and again after each eviction.
struct CircuitReady {
    CircuitId circuit = 0;
};

/// Nothing uses its matrices or its key, and the budget no longer counts them.
struct CircuitEvicted {
    CircuitId circuit = 0;
};

/// The circuit proves nothing from now on. At most once for a circuit, possibly after `CircuitReady`.
struct CircuitFailed {
    CircuitId circuit = 0;
    Failure failure;
};

/// Whoever waits for the circuit to be ready should hear this instead. It is tried again for its jobs, and when it is
/// next wanted.
struct LoadPostponed {
    CircuitId circuit = 0;
    Failure failure;
};

/// A removed circuit is no longer in use.
struct CircuitDropped {
    CircuitId circuit = 0;
};

/// `WorkerExited` follows.
struct KillWorker {
    WorkerId worker = 0;
};

/// For each partition of a job but the last.
struct PartitionProved {
    JobId job = 0;
    std::uint32_t partition = 0;
    PartitionResult result;
};

/// Exactly once for a job.
struct JobEnded {
    JobId job = 0;
    JobOutcome outcome;
    /// Past its deadline, or 0.
    double late_ms = 0;
};

/// Something that the operator should know.
struct Warn {
    std::string message;
};

/// A `TIMELINE` event, about one partition or none.
struct Mark {
    std::string_view event;
    std::optional<TaskId> task;
    std::string details;
};

using Command =
    std::variant<SendOrder, GrantLease, DestroySegments, DestroyCopy, CircuitReady, CircuitFailed, CircuitDropped,
                 JobEnded, Warn, Mark, CircuitEvicted, KillWorker, PartitionProved, LoadPostponed>;

}  // namespace millrace::scheduler
