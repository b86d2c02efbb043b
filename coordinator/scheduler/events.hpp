#pragma once

#include <chrono>
#include <map>
#include <variant>

#include "common/circuit/kzg_parts.hpp"
#include "common/protocol/worker_messages.hpp"
#include "coordinator/job_origin.hpp"

namespace millrace::scheduler {

using namespace protocol;

using Instant = std::chrono::steady_clock::time_point;

/// What a circuit takes of the host's memory.
struct CircuitNeeds {
    std::uint64_t matrices_bytes = 0;
    /// What each CPU worker needs for the key and for working memory. Working memory counts once, since only negligibly
    /// small partitions run side by side.
    std::uint64_t key_bytes = 0, working_bytes = 0;
    /// The most segments that one partition can need.
    std::uint64_t segments = 0;
    /// What a synthesis process needs while it works on one partition.
    std::uint64_t witness_bytes = 0;
    /// What each worker, on any back end, needs for checking a KZG setup's commitments.
    std::uint64_t checking_bytes = 0;
};

struct CircuitAdded {
    CircuitId circuit = 0;
    CircuitNeeds needs;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    /// The key loads only after the matrices, which bring its densities or its decoded form.
    bool needs_decoding = false;
    /// The circuit is ready once its key is decoded, but the key loads only after `DensitiesArrived`.
    bool awaits_densities = false;
    /// A KZG setup has no matrices to build.
    bool is_setup = false;
    /// The circuit's Filecoin id, or empty.
    std::string filecoin;
    /// The circuit comes from the store, so it has loaded before, and no client is waiting for it to load.
    bool is_restored = false;
    /// It may take a working circuit's place, so a damaged key must be found before it is ready.
    bool is_successor = false;
    /// Empty if it has no witness source.
    std::string source_name;
};

struct DensitiesArrived {
    CircuitId circuit = 0;
};

/// The circuit takes no more jobs, and is dropped when its last one ends.
struct CircuitRemoved {
    CircuitId circuit = 0;
};

/// From now on, memory and a process are reserved for the circuit's critical jobs, as if it had already had one.
struct CriticalWorkExpected {
    CircuitId circuit = 0;
};

struct PartitionInput {
    std::string witness_name;
    Blinding blinding;
    /// The size of a KZG partition. Unset if a producer writes it.
    BatchSize batch;
    /// Only batches that ask for the same are merged.
    KzgParts parts;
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
    /// The partitions that were proved before a restart.
    std::map<std::uint32_t, PartitionResult> proved;
};

/// Fails the job, unless it has ended.
struct JobCancelled {
    JobId job = 0;
    Failure failure;
};

/// A producer asks for segments, at most once for each partition. The task's attempt is always 0.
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

/// An unwanted circuit is evicted once it has no jobs. A new job makes it wanted again.
struct KeyWanted {
    CircuitId circuit = 0;
    bool wanted = true;
};

struct SlotsChanged {
    unsigned slots = 0;
};

/// No more syntheses start.
struct Stopping {};

/// Sent about once a second.
struct Tick {};

/// Lifts one device's quarantine, or every device's if `device` is empty.
struct QuarantinesLifted {
    std::string device;
};

using Event =
    std::variant<CircuitAdded, CircuitRemoved, CriticalWorkExpected, DensitiesArrived, JobSubmitted, JobCancelled,
                 LeaseWanted, Committed, ProducerLeft, LeaseFailed, WorkerEnlisted, WorkerReported, WorkerExited,
                 WorkerDrained, QuarantinesLifted, KeyWanted, SlotsChanged, Stopping, Tick>;

/// The executor must first give the worker the files and segments that the order names.
struct SendOrder {
    WorkerId worker = 0;
    Order order;
};

/// Grants a producer its lease, which lasts until `Committed` or `ProducerLeft`, even if the job ends.
struct GrantLease {
    Lease lease;
};

/// These segments are free, and their ids are never reused. A segment is created by the first lease that names it.
struct DestroySegments {
    std::vector<SegmentId> segments;
};

/// No worker maps the copy, or none will once its circuit is dropped. The first order that names a copy creates it.
struct DestroyCopy {
    CopyId copy;
};

/// The matrices are built, and the key is on every worker that will take it. Sent again after each eviction ends.
struct CircuitReady {
    CircuitId circuit = 0;
};

/// Nothing uses the circuit's matrices or key, and the budget no longer counts them.
struct CircuitEvicted {
    CircuitId circuit = 0;
};

/// The circuit proves nothing from now on. At most once for a circuit, possibly after `CircuitReady`.
struct CircuitFailed {
    CircuitId circuit = 0;
    Failure failure;
};

/// The load failed for now, and whoever awaits the circuit should get this failure. The load is retried for the
/// circuit's jobs, and when the circuit is next wanted.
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

/// Sent for each partition of a job except the last to finish.
struct PartitionProved {
    JobId job = 0;
    std::uint32_t partition = 0;
    PartitionResult result;
};

/// Sent exactly once for each job.
struct JobEnded {
    JobId job = 0;
    JobOutcome outcome;
    /// How long after its deadline the job ended, or 0.
    double late_ms = 0;
};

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
