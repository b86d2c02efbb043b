#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <variant>
#include "common/algebra/bigint.hpp"
#include "common/algebra/curve_id.hpp"
#include "common/base/error.hpp"
#include "common/circuit/shape.hpp"
#include "common/formats/key_format.hpp"
#include "common/segment/batch_size.hpp"
#include "common/segment/partition_shape.hpp"

/// What the programs say to each other. Every message is an aggregate, encoded field by field: changing one, or the
/// order of a variant, means raising `version`.
namespace millrace::protocol {

inline constexpr std::uint32_t version = 10;

/// New each time a coordinator starts, except for the first `epoch_digits` hex digits, which identify its store. The
/// ids below are unique within one epoch, and job ids within one store.
using Epoch = std::uint64_t;
using CircuitId = std::uint64_t;
using JobId = std::uint64_t;
using SegmentId = std::uint64_t;
using WorkerId = std::uint64_t;
/// A uid, or `token_user` with a number for the holder of an HTTP token.
using UserId = std::uint64_t;
inline constexpr UserId token_user = UserId{1} << 63;

/// The id that users see. It names the store, so that it never comes to mean another job.
std::string public_job_id(Epoch epoch, JobId job);
inline constexpr std::size_t epoch_digits = 10;

/// A NUMA node's number, or `any_node` for a process that is bound to none.
using NodeId = std::int32_t;
inline constexpr NodeId any_node = -1;

inline constexpr std::size_t max_partitions = 1024;
inline constexpr std::uint64_t max_deadline_ms = std::uint64_t{365} * 24 * 60 * 60 * 1000;

enum class Role : std::uint8_t { synth, gpu };
enum class Priority : std::uint8_t { low, normal, high, critical };

inline constexpr std::array<std::string_view, 4> priority_names{"low", "normal", "high", "critical"};

constexpr std::string_view role_name(Role role) { return role == Role::synth ? "synth" : "gpu"; }

/// The device of every worker that runs the CPU back end.
inline constexpr std::string_view cpu_device = "cpu";

/// One attempt at one partition.
struct TaskId {
    JobId job = 0;
    std::uint32_t partition = 0;
    std::uint32_t attempt = 0;

    friend bool operator==(const TaskId&, const TaskId&) = default;
    friend bool operator<(const TaskId& left, const TaskId& right) {
        return std::tie(left.job, left.partition, left.attempt) < std::tie(right.job, right.partition, right.attempt);
    }
};

/// What the segments that an attempt writes are stamped with.
constexpr SegmentTag segment_tag(Epoch epoch, const TaskId& task) {
    return {epoch, task.job * max_partitions + task.partition, task.attempt};
}

/// A part of a key that devices stream from the host's memory, on one NUMA node or any.
struct CopyId {
    CircuitId circuit = 0;
    std::uint32_t part = 0;
    NodeId node = any_node;
    /// Devices with different memory plans may cut a part differently.
    std::uint64_t bytes = 0;

    friend bool operator==(const CopyId&, const CopyId&) = default;
    friend bool operator<(const CopyId& left, const CopyId& right) {
        return std::tie(left.circuit, left.part, left.node, left.bytes) <
               std::tie(right.circuit, right.part, right.node, right.bytes);
    }
};

/// What turns an input.json into a witness.
struct WitnessSource {
    enum class Kind : std::uint8_t { wasm, program };

    Kind kind = Kind::wasm;
    /// For a program, an absolute path: circom's generator looks for its data beside it.
    std::string name;
};

/// Why a request or a job failed, where a program may want to tell. The store keeps the numbers: add only at the end.
enum class Reason : std::uint8_t {
    other,
    no_such_circuit,
    no_such_job,
    id_conflict,
    queue_full,
    draining,
    disk_full,
    forbidden,
    cancelled,
    restarted,       ///< A producer's job ended with its coordinator.
    store_away,      ///< A farm's database does not answer.
    workers_lost,    ///< Too many workers died while they held one of the job's partitions.
    cannot_start,    ///< The coordinator cannot start or log in to its farm. This says nothing of the request.
    this_host,       ///< This host's limits or files may be the cause, so another host might succeed.
    other_key,       ///< The circuit has been replaced since the client looked it up.
    failed_assert,   ///< Which assert it was tells something of the witness.
    program_failed,  ///< A witness program failed, whether for its input or for something that only this host lacks.
    unfit_source,    ///< The witness source's own witness does not satisfy the circuit.
};

class Refusal : public Error {
public:
    Refusal(Fault fault, Reason reason, const std::string& message) : Error(fault, message), reason_(reason) {}

    [[nodiscard]] Reason reason() const { return reason_; }

private:
    Reason reason_;
};

template <class... Args>
[[noreturn]] void refuse(Fault fault, Reason reason, fmt::format_string<Args...> format, Args&&... args) {
    throw Refusal(fault, reason, fmt::format(format, std::forward<Args>(args)...));
}

/// An `Error` on its way to another process.
struct Failure {
    Fault fault = Fault::system;
    std::string message;
    Reason reason = Reason::other;

    /// Describes the exception that is being handled. `activity` completes "out of memory while ...".
    static Failure current(std::string_view activity);

    [[noreturn]] void raise() const { throw Refusal(fault, reason, message); }
};

struct Timing {
    std::string name;
    double ms = 0;
};

/// Adds `timing` to the entry with the same name, or appends it if there is none.
void add_timing(std::vector<Timing>& timings, const Timing& timing);

/// What a partition gave, as bytes of any length that only its operation interprets: a proof's points, or a batch's
/// commitments. One that failed its check is only for comparing with another attempt's.
struct PartitionProof {
    CurveId curve = CurveId::bn254;
    std::vector<std::uint8_t> bytes;
    std::vector<Scalar> publics;
};

/// The timings of the attempt that gave a partition's proof.
struct PartitionTimings {
    std::string device;
    std::vector<Timing> timings;
    std::uint64_t uploaded_bytes = 0;
};

struct JobResult {
    std::vector<PartitionProof> proofs;
    /// Summed over the partitions.
    std::vector<Timing> timings;
    std::uint64_t uploaded_bytes = 0;
    /// Where the last partition was proved.
    std::string device, description;
    std::vector<PartitionTimings> partitions;
    /// Decides the operation and how a proof is written, through `format_of`.
    KeyFormat key_format = KeyFormat::zkey;
    /// The key that gave the result. Empty in a private cluster, and if an older release stored the job.
    std::string key_sha256;
};

struct Progress {
    /// For people, such as "loading the key".
    std::string stage;
    std::uint32_t proved = 0, partitions = 0;
};

/// How far a circuit's key is from its fastest form.
struct Optimisation {
    /// Of several workers' states, the lowest is the cluster's.
    enum class State : std::uint8_t { working, done, needs_proofs } state = State::working;
    /// For people.
    std::string description;
};

struct PartitionResult {
    PartitionProof proof;
    PartitionTimings timings;
};

using JobOutcome = std::variant<JobResult, Failure>;

}  // namespace millrace::protocol
