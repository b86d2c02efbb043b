#pragma once

#include <chrono>
#include <variant>

#include "common/protocol/worker_messages.hpp"

namespace millrace::scheduler {

using namespace protocol;

using Instant = std::chrono::steady_clock::time_point;
using UserId = std::uint32_t;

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
};

struct CircuitAdded {
    CircuitId circuit = 0;
    CircuitNeeds needs;
    std::string key_name;
    std::optional<std::string> r1cs_name;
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
};

/// Among jobs of one priority, the earliest deadline goes first, and then the lowest id.
struct JobSubmitted {
    JobId job = 0;
    CircuitId circuit = 0;
    UserId user = 0;
    Priority priority = Priority::normal;
    std::vector<PartitionInput> partitions;
    Instant deadline = Instant::max();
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

using Event = std::variant<CircuitAdded, CircuitRemoved, CriticalWorkExpected, JobSubmitted, WorkerEnlisted,
                           WorkerReported, WorkerExited>;

/// Whoever carries it out first gives the worker the files and segments that the order names.
struct SendOrder {
    WorkerId worker = 0;
    Order order;
};

/// These segments are free, and their ids will not be used again. A segment begins with the first lease that names it.
struct DestroySegments {
    std::vector<SegmentId> segments;
};

/// No worker maps the copy, or will once its circuit is dropped. A copy begins with the first order that names it.
struct DestroyCopy {
    CopyId copy;
};

/// Its matrices are built, and its key is on every worker that will take it. At most once for a circuit.
struct CircuitReady {
    CircuitId circuit = 0;
};

/// Every job of the circuit fails likewise from now on. At most once for a circuit, possibly after `CircuitReady`.
struct CircuitFailed {
    CircuitId circuit = 0;
    Failure failure;
};

/// A removed circuit is no longer in use.
struct CircuitDropped {
    CircuitId circuit = 0;
};

using JobOutcome = std::variant<JobResult, Failure>;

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

using Command = std::variant<SendOrder, DestroySegments, DestroyCopy, CircuitReady, CircuitFailed, CircuitDropped,
                             JobEnded, Warn, Mark>;

}  // namespace millrace::scheduler
