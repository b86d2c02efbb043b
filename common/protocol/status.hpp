#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/circuit/shape.hpp"
#include "common/os/file_origin.hpp"
#include "common/protocol/types.hpp"

namespace millrace::protocol {

// What the coordinator answers to `AskStatus`.

struct WorkerStatus {
    Role role = Role::synth;
    std::int32_t pid = 0;
    /// "starting", "idle", "busy", "draining", "drained", "quarantined" or "exiting".
    std::string state;
    std::string device, description;
    std::uint32_t partitions = 0;
    std::uint64_t completed = 0;
    NodeId node = any_node;

    [[nodiscard]] bool takes_work() const { return state == "idle" || state == "busy"; }
};

struct DeviceStatus {
    std::string device;
    bool quarantined = false;
    std::uint32_t recent_faults = 0;
    std::string last_fault;
};

struct CircuitStatus {
    std::string name;
    /// "loading", "ready", "evicted" or "failed".
    std::string state;
    std::string error;
    CircuitShape shape;
    std::string key_sha256;
    bool has_r1cs = false;
    Priority priority = Priority::normal;
    KeyFormat key_format = KeyFormat::zkey;
    std::optional<WitnessSource> source;
    /// The circuit's Filecoin id, or empty.
    std::string filecoin;
    /// Where the key, the .r1cs and the witness source were read from, as far as that is known.
    std::vector<FileOrigin> origins;
};

/// A NUMA node that has synthesis processes.
struct NodeStatus {
    NodeId node = any_node;
    std::uint32_t synthesising = 0, synthesis_limit = 0;
    std::uint64_t segments = 0;
};

struct Load {
    std::uint64_t segment_bytes = 0, segments = 0, leased_segments = 0;
    std::uint64_t budget_bytes = 0, used_bytes = 0;
    std::uint64_t unfinished_jobs = 0;
    /// Since the coordinator started.
    std::uint64_t proved_jobs = 0, failed_jobs = 0;
    /// The partitions of unfinished jobs that are not yet proved.
    std::uint64_t unfinished_partitions = 0;
};

/// A cancelled job has failed.
struct JobTotals {
    std::uint64_t proved = 0, failed = 0;
};

/// A coordinator that shares a farm's queue.
struct HostStatus {
    /// The identity of the host's own store, so it outlasts a restart.
    std::string id;
    std::string name, version;
    /// A `Status::state`; or "stopped" or "lost", once the host has been silent for the length of a lease.
    std::string state;
    /// A description for each device that takes work, and the names of the circuits that it offers.
    std::vector<std::string> devices, circuits;
    /// The partitions that it holds, and those that it has proved since it started.
    std::uint64_t claimed = 0, proved = 0;
    std::uint64_t silent_ms = 0;
};

/// The farm as of the last heartbeat, about a second ago.
struct FarmStatus {
    /// The id of the host that answers.
    std::string host;
    std::vector<HostStatus> hosts;
    std::uint64_t unfinished_jobs = 0, unfinished_partitions = 0;
    /// Why the database does not answer. The other fields are then from its last answer.
    std::string error;
    /// It is a few seconds older than the rest.
    JobTotals ended;

    /// The list of hosts is empty until the database first answers; from then on it includes this host.
    [[nodiscard]] bool answers() const { return error.empty() && !hosts.empty(); }
};

/// Something that happened to the cluster, and that an operator would want to know of afterwards.
struct ClusterEvent {
    /// `start` and `stop` are the coordinator's own. The store keeps the numbers: add only at the end.
    enum class Kind : std::uint8_t { start, stop, change, death, fault };

    /// Milliseconds since 1970.
    std::int64_t time_ms = 0;
    Kind kind = Kind::change;
    std::string text;
};

inline constexpr std::array<std::string_view, 5> event_kind_names{"start", "stop", "change", "death", "fault"};

struct Problem {
    /// Whether it keeps this host from taking or proving jobs.
    bool is_fatal = false;
    /// Anyone may read the summary. The detail may name files, hosts and circuits.
    std::string summary, detail;

    [[nodiscard]] std::string text() const { return detail.empty() ? summary : summary + ": " + detail; }
};

/// The one judgement of the cluster that `status`, the routes, gRPC's health service and the status page all show.
struct Health {
    /// The fatal ones first.
    std::vector<Problem> problems;
    /// The circuits that the configuration declares, and that take no jobs now.
    std::vector<std::string> awaited_circuits;

    [[nodiscard]] bool can_prove() const { return problems.empty() || !problems.front().is_fatal; }
    [[nodiscard]] bool is_ready() const { return can_prove() && awaited_circuits.empty(); }
    [[nodiscard]] std::string_view name() const {
        return problems.empty() ? "healthy" : can_prove() ? "degraded" : "unavailable";
    }
};

struct Status {
    std::int32_t coordinator_pid = 0;
    std::string coordinator_version;
    std::vector<WorkerStatus> workers;
    std::vector<DeviceStatus> devices;
    std::vector<CircuitStatus> circuits;
    Load load;
    std::vector<NodeStatus> nodes;
    /// "serving", "draining" or "stopping".
    std::string state;
    /// The latest failure to write to the store, until the write has succeeded.
    std::string store_error;
    std::optional<FarmStatus> farm;
    /// Why the unfinished jobs are not being worked on, if the host is the cause.
    std::string waiting_for;
    /// Since the store was made.
    JobTotals ended;
    /// The latest, oldest first.
    std::vector<ClusterEvent> events;
    Health health;
};

}  // namespace millrace::protocol
