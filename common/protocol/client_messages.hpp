#pragma once

#include <optional>
#include <variant>

#include "common/formats/blinding.hpp"
#include "common/protocol/status.hpp"
#include "common/protocol/types.hpp"
#include "common/segment/partition_shape.hpp"

/// Requests and replies on the coordinator's Unix socket. Files travel as descriptors; their names are only for
/// messages. Each request gets one reply, or a `Failure`; a `Progress` or a `JobLog` may come before it.
namespace millrace::protocol {

/// Carries the key, then the .r1cs, the witness source and its data if there are any. Answered by `Done`. A working
/// circuit of that name takes jobs until the new one is ready.
struct AddCircuit {
    std::string name;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    /// If unset, the reply comes before the key has loaded, and a failure to load goes to the circuit's jobs.
    bool await_load = true;
    /// The default for jobs that give no priority. If unset, a circuit that is added again keeps its default.
    std::optional<Priority> priority;
    std::optional<WitnessSource> source;
    /// A private cluster loads no more than this many points of a .ptau.
    std::optional<std::uint64_t> longest_polynomial;
    /// The id of Filecoin's circuit that the key is for, or empty. There is then no .r1cs and no witness source.
    std::string filecoin;
    /// The client's working folder, against which relative file names are resolved.
    std::string working_folder;
    /// Whether the circuit may get any other key, and not only one from its key's path.
    bool replaces = false;
    /// Whether the PROGRAM.dat that circom's generator has beside it follows the witness program.
    bool has_source_data = false;
    /// An input that comes last, and that must give a proof before the circuit takes jobs.
    std::optional<std::string> sample_name;
    /// The verifying key, for a format that keeps it apart. It comes just before the sample.
    std::optional<std::string> vkey_name;
};

/// Carries a key. Answered by the `CircuitStatus` of a circuit that has that file or its content, once it takes jobs.
struct FindCircuit {
    std::string key_name;
    /// If there is none, whether one is added under a name of the coordinator's choosing.
    bool adds = true;
    /// If this circuit has the key, it is chosen before any other.
    std::string preferred;
};

/// Answered by `VerifyingKeyText`.
struct AskVerifyingKey {
    std::string name;
};

/// Answered by its `CircuitStatus`. If there is none, one of Filecoin's is first added from `filecoin_params`.
struct DescribeCircuit {
    std::string name;
};

/// Jobs already accepted still finish. Answered by `Done`.
struct RemoveCircuit {
    std::string name;
};

/// Carries one .wtns or input.json for each name; for a setup, one batch file; for one of Filecoin's circuits, one
/// partition file. Answered by `Accepted`.
struct Submit {
    std::string circuit;
    std::vector<std::string> witness_names;
    /// Submitting the same content under the same key gives the same job.
    std::optional<std::string> idempotency_key;
    /// If unset, the circuit's default applies.
    std::optional<Priority> priority;
    /// Counted from the request's arrival.
    std::optional<std::uint64_t> deadline_ms;
    /// One of `Blinding::Kind::given` for each partition, or none.
    std::vector<Blinding> blindings;
    /// If this is set and the circuit has another key, the request fails with `Reason::other_key`.
    std::string key_sha256;
    /// Keeps the inputs off the disk. The job then stays on this host, takes no idempotency key, and fails if this
    /// connection closes or the coordinator restarts.
    bool in_memory = false;
};

/// Begins a job whose client writes the segments itself. Answered by `Accepted`. The job fails if this connection
/// closes before every partition has been committed.
struct Produce {
    std::string circuit;
    std::uint32_t partitions = 0;
    std::optional<Priority> priority;
    std::optional<std::uint64_t> deadline_ms;
    /// These two mean what they do in `Submit`.
    std::vector<Blinding> blindings;
    std::string key_sha256;
};

/// Answered by `Leased` when there is room, on any connection of the job's user. A connection has one lease at a time.
/// If it closes before `Commit`, the job fails and the segments are never used again.
struct AskLease {
    std::string job;
    std::uint32_t partition = 0;
    VectorForm form = VectorForm::packed;
    /// The size of the batch to be written. Only for a KZG setup, or for a commitment that gnark's solver needs.
    BatchSize batch;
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
    /// If unset, the answer is `Done`, however the job ended.
    bool wants_result = true;
};

/// Answered by `Progress`, also while an `AwaitJob` is open.
struct AskProgress {
    std::string job;
};

/// Answered by `Status`.
struct AskStatus {};

/// Answered by `TimelineText`.
struct AskTimeline {
    /// Only lines from this number on: an earlier answer's `next`.
    std::uint64_t since = 0;
    /// The earlier answer's `epoch`. If the coordinator's differs, it sends all its lines.
    Epoch epoch = 0;
};

/// Answered by `JobList`: the user's own, or everyone's for an overseer, the newest first.
struct ListJobs {
    /// Just that job, finished or not. It is an error if there is none.
    std::optional<std::string> only;
    /// For paging: the last job of the previous page.
    std::optional<std::string> before;
    bool with_finished = false;
    /// At most `max_listed_jobs`.
    std::uint32_t limit = 100;
};

inline constexpr std::uint32_t max_listed_jobs = 1000;

/// A drained cluster refuses new jobs, and finishes those that it has. A drained worker gets no more work. Either lasts
/// until it is resumed or restarts. Answered by `Done` at once.
struct Drain {
    /// The whole cluster, if unset.
    std::optional<std::int32_t> worker_pid;
    bool resume = false;
};

/// Answered by `Done` once the circuit's key is on the workers again.
struct Preload {
    std::string name;
};

/// The key leaves the workers once the circuit has no jobs, and returns with the next. Answered by `Done` at once.
struct Evict {
    std::string name;
};

/// Reads the configuration again. Answered by `Reloaded`; a `Failure` means that nothing changed.
struct Reload {};

/// The first request on each of the gateway's connections. The connection then has no administrator's rights, and may
/// make only the requests that the gateway needs. It has no answer, unless it is refused, which ends the connection.
struct AsGateway {
    /// The user that later requests are for. With none, the connection oversees: it reads the status, the timeline,
    /// circuits and the list of all jobs.
    std::optional<UserId> user;
};

/// Turns the connection into a worker's. Carries the eventfd of its heartbeat. Answered by `Welcome`; from then on it
/// carries only descriptors.
struct Enlist {
    Role role = Role::synth;
};

/// Makes the workers derive the circuit's key now, if it may gain. Answered by `Optimisation`. Ask again to follow it.
struct Optimise {
    std::string name;
    /// The first request of a series forgets that an earlier derived key failed or was slower.
    bool is_first = false;
};

using Request = std::variant<AddCircuit, RemoveCircuit, Submit, AwaitJob, AskProgress, AskStatus, Enlist, AskTimeline,
                             FindCircuit, Produce, AskLease, Commit, Cancel, ListJobs, Drain, Preload, Evict, Reload,
                             AsGateway, DescribeCircuit, Optimise, AskVerifyingKey>;

struct Done {};

struct Accepted {
    std::string job;
    /// False if the idempotency key was known.
    bool is_new = true;
};

/// Carries the segments: enough for the worst case of the circuit's wires and domain. They may have no pages yet.
struct Leased {
    SegmentTag tag;
    std::uint64_t segment_bytes = 0;
    /// The NUMA node on which to allocate the segments' pages.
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
    /// How many lines this coordinator has ever had. Pass it as the next `since`.
    std::uint64_t next = 0;
    Epoch epoch = 0;
};

/// Times are in milliseconds since 1970.
struct JobSummary {
    std::string job;
    UserId user = 0;
    std::string circuit;
    Priority priority = Priority::normal;
    /// "queued", "running", "proved", "failed" or "cancelled".
    std::string state;
    std::uint32_t partitions = 0, proved = 0;
    std::int64_t submitted_ms = 0;
    std::optional<std::int64_t> deadline_ms, ended_ms;
    /// Anyone but the job's own user gets a message that quotes no input.
    std::optional<Failure> failure;
    /// The approximate size of the result and the log. Set only if the job was asked for by `ListJobs::only`.
    std::uint64_t result_bytes = 0;
    /// The key that the job was accepted for. Empty if an older release stored it.
    std::string key_sha256;
};

struct VerifyingKeyText {
    /// As snarkjs writes it.
    std::string json;
    std::string key_sha256;
};

struct JobList {
    std::vector<JobSummary> jobs;
};

/// What a reload did to a circuit that the configuration declares, or no longer does.
struct CircuitChange {
    std::string name;
    /// "added", "replaced", "removed" or "failed".
    std::string change;
    std::string error;
};

struct Reloaded {
    /// The configuration keys that changed.
    std::vector<std::string> applied, need_restart;
    std::vector<CircuitChange> circuits;
};

struct Welcome {
    Epoch epoch = 0;
    /// A secret that the worker uses as its ZeroMQ identity.
    std::string token;
    std::uint64_t segment_bytes = 0;
};

using Reply = std::variant<Failure, Done, Accepted, JobResult, Progress, Status, Welcome, TimelineText, CircuitStatus,
                           Leased, JobLog, JobList, Reloaded, Optimisation, VerifyingKeyText>;

}  // namespace millrace::protocol
