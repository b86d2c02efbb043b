#pragma once

#include <optional>
#include <variant>

#include "common/protocol/types.hpp"

/// Requests and replies on the coordinator's Unix socket. Files travel as descriptors; their names are only for
/// messages. Each request gets one reply, or a `Failure`.
namespace millrace::protocol {

/// Carries the key, then the .r1cs if it is named. Answered by `Done`.
struct AddCircuit {
    std::string name;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    /// If unset, the reply comes before the key has loaded, and a failure to load goes to the circuit's jobs.
    bool await_load = true;
    /// For jobs that name none. If unset, a circuit that is added again keeps its own.
    std::optional<Priority> priority;
};

/// Jobs already accepted still finish. Answered by `Done`.
struct RemoveCircuit {
    std::string name;
};

/// Carries one witness for each name. Answered by `Accepted`.
struct Submit {
    std::string circuit;
    std::vector<std::string> witness_names;
    /// Submitting the same content under the same key gives the same job.
    std::optional<std::string> idempotency_key;
    /// The circuit's, if unset.
    std::optional<Priority> priority;
    /// Counted from the request's arrival.
    std::optional<std::uint64_t> deadline_ms;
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

using Request = std::variant<AddCircuit, RemoveCircuit, Submit, AwaitJob, AskProgress, AskStatus, Enlist, AskTimeline>;

struct Done {};

struct Accepted {
    std::string job;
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

using Reply = std::variant<Failure, Done, Accepted, JobResult, Progress, Status, Welcome, TimelineText>;

}  // namespace millrace::protocol
