#pragma once

#include <optional>
#include <variant>

#include "common/formats/blinding.hpp"
#include "common/protocol/types.hpp"
#include "common/segment/partition_shape.hpp"

/// Requests and replies on the coordinator's Unix socket. Files travel as descriptors; their names are only for
/// messages. Each request gets one reply, or a `Failure`; a `Progress` or a `JobLog` may come before it.
namespace millrace::protocol {

/// Carries the key, then the .r1cs and the witness source if they are named. Answered by `Done`.
struct AddCircuit {
    std::string name;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    /// If unset, the reply comes before the key has loaded, and a failure to load goes to the circuit's jobs.
    bool await_load = true;
    /// For jobs that name none. If unset, a circuit that is added again keeps its own.
    std::optional<Priority> priority;
    std::optional<WitnessSource> source;
};

/// Carries a key. Answered by the `CircuitStatus` of a circuit that has that file or its content, once it takes jobs.
/// If there is none, one is added under a name of the coordinator's choosing.
struct FindCircuit {
    std::string key_name;
};

/// Jobs already accepted still finish. Answered by `Done`.
struct RemoveCircuit {
    std::string name;
};

/// Carries one .wtns or input.json for each name. Answered by `Accepted`.
struct Submit {
    std::string circuit;
    std::vector<std::string> witness_names;
    /// Submitting the same content under the same key gives the same job.
    std::optional<std::string> idempotency_key;
    /// The circuit's, if unset.
    std::optional<Priority> priority;
    /// Counted from the request's arrival.
    std::optional<std::uint64_t> deadline_ms;
    /// One of `Blinding::Kind::given` for each partition, or none.
    std::vector<Blinding> blindings;
};

/// Begins a job whose client writes the segments itself. Answered by `Accepted`. The job fails if this connection
/// closes before every partition has been committed.
struct Produce {
    std::string circuit;
    std::uint32_t partitions = 0;
    std::optional<Priority> priority;
    std::optional<std::uint64_t> deadline_ms;
    /// As in `Submit`.
    std::vector<Blinding> blindings;
};

/// Answered by `Leased` when there is room, on any connection of the job's user. A connection has one lease at a time.
/// If it closes before `Commit`, the job fails and the segments are never used again.
struct AskLease {
    std::string job;
    std::uint32_t partition = 0;
    VectorForm form = VectorForm::packed;
};

/// The connection's partition lies in the first `segments` of its lease, and the client will write to none of them
/// again. Carries the densities, if the lease asked for them. Answered by `Done`. The lease ends whatever the answer
/// is.
struct Commit {
    std::uint64_t segments = 0, bytes = 0;
};

/// Fails the job, unless it has ended. Answered by `Done`.
struct Cancel {
    std::string job;
};

/// Answered by `JobResult` when the job ends.
struct AwaitJob {
    std::string job;
};

/// Answered by `Progress`, also while an `AwaitJob` is open.
struct AskProgress {
    std::string job;
};

/// Answered by `Status`.
struct AskStatus {};

/// Answered by `TimelineText`.
struct AskTimeline {};

/// Turns the connection into a worker's. Answered by `Welcome`; from then on it carries only descriptors.
struct Enlist {
    Role role = Role::synth;
};

using Request = std::variant<AddCircuit, RemoveCircuit, Submit, AwaitJob, AskProgress, AskStatus, Enlist, AskTimeline,
                             FindCircuit, Produce, AskLease, Commit, Cancel>;

struct Done {};

struct Accepted {
    std::string job;
};

/// Carries the segments: enough for the worst case of the circuit's wires and domain. They may have no pages yet.
struct Leased {
    SegmentTag tag;
    std::uint64_t segment_bytes = 0;
    /// Where their pages should lie.
    NodeId node = any_node;
    bool needs_densities = false;
};

/// What a job's witness source printed. It comes just before the answer to `AwaitJob`, if there is any.
struct JobLog {
    std::string text;
};

/// The latest `TIMELINE` lines of all processes.
struct TimelineText {
    std::string lines;
};

struct Welcome {
    Epoch epoch = 0;
    /// A secret that the worker uses as its ZeroMQ identity.
    std::string token;
    std::uint64_t segment_bytes = 0;
};

struct WorkerStatus {
    Role role = Role::synth;
    std::int32_t pid = 0;
    /// "starting", "idle", "busy", "quarantined" or "exiting".
    std::string state;
    std::string device, description;
    std::uint32_t partitions = 0;
    std::uint64_t completed = 0;
    NodeId node = any_node;
};

struct DeviceStatus {
    std::string device;
    bool quarantined = false;
    std::uint32_t recent_faults = 0;
    std::string last_fault;
};

struct CircuitStatus {
    std::string name;
    /// "loading", "ready" or "failed".
    std::string state;
    std::string error;
    CurveId curve = CurveId::bn254;
    std::uint64_t wires = 0, publics = 0, domain_size = 0;
    std::string key_sha256;
    bool has_r1cs = false;
    Priority priority = Priority::normal;
    KeyFormat key_format = KeyFormat::zkey;
    std::optional<WitnessSource> source;
};

/// Of a node that has synthesis processes.
struct NodeStatus {
    NodeId node = any_node;
    std::uint32_t synthesising = 0, synthesis_limit = 0;
    std::uint64_t segments = 0;
};

struct Load {
    std::uint64_t segment_bytes = 0, segments = 0, leased_segments = 0;
    std::uint64_t budget_bytes = 0, used_bytes = 0;
    std::uint64_t unfinished_jobs = 0, proved_jobs = 0, failed_jobs = 0;
};

struct Status {
    std::int32_t coordinator_pid = 0;
    std::string coordinator_version;
    std::vector<WorkerStatus> workers;
    std::vector<DeviceStatus> devices;
    std::vector<CircuitStatus> circuits;
    Load load;
    std::vector<NodeStatus> nodes;
};

using Reply = std::variant<Failure, Done, Accepted, JobResult, Progress, Status, Welcome, TimelineText, CircuitStatus,
                           Leased, JobLog>;

}  // namespace millrace::protocol
