#pragma once

#include <optional>
#include <variant>

#include "common/formats/blinding.hpp"
#include "common/protocol/types.hpp"

/// Orders and reports over ZeroMQ. The descriptors that one carries go ahead of it, on the worker's Unix socket.
namespace millrace::protocol {

/// The checksums of a circuit's files when they were added. A private cluster stores nothing, and so has none.
struct FileChecksums {
    std::optional<std::uint64_t> key, r1cs, source, source_data;
};

/// Precedes every other order about the circuit. For a synthesis process it carries the key, then the .r1cs, the
/// witness source and its data if they are named. For a GPU worker it carries a .zkey; or a .params as decoded, then
/// its densities.
struct OpenCircuit {
    CircuitId circuit = 0;
    std::string key_name;
    std::optional<std::string> r1cs_name;
    std::optional<WitnessSource> source;
    /// A setup may have more points than its shape, and those are not loaded.
    CircuitShape shape;
    /// For a synthesis process: the id of one of Filecoin's circuits, which it synthesises with no matrices.
    std::string filecoin;
    FileChecksums checksums;
    /// For a GPU worker's `TIMELINE` lines.
    std::string name;
};

struct DropCircuit {
    CircuitId circuit = 0;
};

/// Carries a descriptor for each id. A worker gets each segment once, before its first lease of it.
struct OpenSegments {
    std::vector<SegmentId> segments;
};

struct DropSegments {
    std::vector<SegmentId> segments;
};

/// Prepares all that a circuit needs before its first partition: its matrices and its witness source's code. For a
/// .params that is not yet decoded, it carries an empty file to decode into. Answered by `MatricesBuilt` or
/// `CircuitRefused`.
struct BuildMatrices {
    CircuitId circuit = 0;
    /// Whether to check the files against their checksums first, because they have been on disk since they were read.
    bool verify = false;
    /// Whether to check that the key's points are on their curves, which is otherwise left until a proof is invalid.
    bool checks_points = false;
};

/// Carries the matrices that some synthesis process has built.
struct OpenMatrices {
    CircuitId circuit = 0;
};

/// Carries a .wtns, an input.json for the witness source, or Filecoin's partition file. Answered by `WantSegments`,
/// once the witness exists, or by `NeedsMemory`.
struct Synthesise {
    TaskId task;
    CircuitId circuit = 0;
    std::string witness_name;
    bool packed = true;
    /// Only for Filecoin's circuits, which use one thread unless urgent, to leave the other cores to other partitions.
    bool urgent = false;
    /// The file's checksum when it was stored. Unset if it was never stored.
    std::optional<std::uint64_t> checksum;
    /// What a `NeedsMemory` about this partition has asked for.
    std::uint64_t input_memory_bytes = 0;
};

/// Carries the task's batch file and each follower's, to be written as one batch. Answered by `WantSegments`.
struct Gather {
    TaskId task;
    /// The jobs merged into the task's batch. Each has one partition.
    std::vector<JobId> followers;
};

/// No lease will come for the task that has asked for one.
struct Abandon {
    TaskId task;
};

/// The right to write these segments. Answered by `Filled`.
struct Lease {
    TaskId task;
    std::vector<SegmentId> segments;
    NodeId node = any_node;
};

/// Carries the witness of an invalid proof. Answered by `TaskFailed` with the cause, or by `NoCauseFound`.
struct Diagnose {
    TaskId task;
    CircuitId circuit = 0;
    std::string witness_name;
};

/// Answered by `KeyLoaded` or `CircuitRefused`.
struct LoadKey {
    CircuitId circuit = 0;
};

/// Carries the copy's memory. A worker that must fill it answers with `CopyFilled`, or gives up with `CopyReleased`.
struct OpenCopy {
    CopyId copy;
    bool fill = false;
};

struct RefuseCopy {
    CopyId copy;
    Failure failure;
};

/// A filled partition that the worker is likely to get later. The worker has no lease of its segments, which may be
/// reused at any time. But that ends the attempt, and what was read for it is then never used.
struct Upcoming {
    TaskId task;
    std::vector<SegmentId> segments;
    /// As in `Prove`.
    std::uint32_t written_attempt = 0;
};

/// Answered by `Released`, then `Proved`.
struct Prove {
    TaskId task;
    CircuitId circuit = 0;
    std::vector<SegmentId> segments;
    Blinding blinding;
    /// A second opinion: use a CPU back end instead of the worker's device.
    bool on_cpu = false;
    /// The attempt that the segments are tagged with. A producer's segments are reused by every attempt.
    std::uint32_t written_attempt = 0;
    /// Partitions of the same circuit, whose witnesses the worker may sum in the same pass over streamed bases.
    std::vector<Upcoming> upcoming;
    /// Whether a CPU worker may use the other nodes' cores too, since their workers have no use for them.
    bool on_all_nodes = false;
};

/// How much of the budget a CPU worker may fill with precomputed tables, until it is told otherwise.
struct LendMemory {
    std::uint64_t bytes = 0;
};

/// Carries an empty file to derive the circuit's key into, and then its matrices if it has any. Answered by
/// `DerivationEnded`.
struct DeriveKey {
    CircuitId circuit = 0;
};

/// Carries a derived key's file.
struct OpenDerivedKey {
    CircuitId circuit = 0;
    /// Whether it has measured faster already, and so needs no trial.
    bool is_chosen = false;
};

/// An operator waits for the key to be at its fastest. Answered by `KeyState`.
struct HastenKey {
    CircuitId circuit = 0;
    /// As in `Optimise`.
    bool is_first = false;
};

struct Exit {
    /// True if the device cannot be trusted until a new process has tested it. False if the worker asked to leave.
    bool faulty = true;
};

using Order = std::variant<OpenCircuit, DropCircuit, OpenSegments, DropSegments, BuildMatrices, OpenMatrices,
                           Synthesise, Lease, Diagnose, LoadKey, Prove, LendMemory, Exit, OpenCopy, RefuseCopy, Abandon,
                           Gather, DeriveKey, OpenDerivedKey, HastenKey>;

/// A worker's first report. A synthesis process has no device, and a depth of one.
struct Ready {
    std::string device, description;
    std::uint32_t depth = 1;
    NodeId node = any_node;
};

/// How far `BuildMatrices` has come, for people.
struct Preparing {
    CircuitId circuit = 0;
    std::string stage;
};

/// For a .zkey it carries the matrices. For a .params it carries the matrices and the densities, or nothing if there is
/// no .r1cs. For one of Filecoin's circuits it carries only the densities.
struct MatricesBuilt {
    CircuitId circuit = 0;
    /// The memory that the witness source needs for one partition, beside the witness itself.
    std::uint64_t source_bytes = 0;
    /// How many segments a partition's lease needs, or 0 to use the bound that the key gives.
    std::uint64_t segments = 0;
};

struct KeyLoaded {
    CircuitId circuit = 0;
    /// How many partitions, of at most so many bytes, can share a pass over the key's bases.
    std::uint32_t joint_partitions = 1;
    std::uint64_t joint_bytes = 0;
};

/// Replaces the description in `Ready`.
struct Described {
    std::string description;
};

/// The key was evicted to make room for another. The next partition that needs it will load it again.
struct KeyEvicted {
    CircuitId circuit = 0;
};

struct CircuitRefused {
    CircuitId circuit = 0;
    Failure failure;
};

/// Answered by `OpenCopy` or `RefuseCopy`, once no other worker is filling it.
struct WantCopy {
    CopyId copy;
};

struct CopyFilled {
    CopyId copy;
};

/// The worker no longer maps the copy.
struct CopyReleased {
    CopyId copy;
};

/// What the witness source printed, and warnings about the input. It is as secret as the witness, and for the job's
/// owner.
struct Logged {
    TaskId task;
    std::string text;
};

/// Ends the task. Reading its input would take this much beyond the circuit's `source_bytes`.
struct NeedsMemory {
    TaskId task;
    std::uint64_t bytes = 0;
};

struct WantSegments {
    TaskId task;
};

/// The partition lies in the first `segments` of the lease. The worker will not write to any of them again.
struct Filled {
    TaskId task;
    std::uint64_t segments = 0;
    std::uint64_t bytes = 0;
    /// Set if a witness program made the witness, since another run of it may give another.
    std::uint64_t witness_checksum = 0;
    /// Whether the circuit's witness source made the witness.
    bool is_calculated = false;
};

struct NoCauseFound {
    TaskId task;
};

/// The worker will not read the task's segments again.
struct Released {
    TaskId task;
};

struct Proved {
    TaskId task;
    bool valid = false;
    PartitionProof proof;
    std::vector<Timing> timings;
};

/// Ends any task, and its lease. The worker is unharmed.
struct TaskFailed {
    TaskId task;
    Failure failure;
};

/// May also come instead of `Ready`. Answered by `Exit`; the worker's leases last until it has exited.
struct DeviceFailed {
    std::string device;
    std::optional<JobId> job;
    std::string message;
};

/// `TIMELINE` lines that the worker has written, for `millrace timeline` to ask for.
struct Marked {
    std::vector<std::string> lines;
};

/// The worker has been asked to stop. It gets no more work, and `Exit` once it has none.
struct Leaving {};

/// The worker would use a derived key. It may get `DeriveKey` or `OpenDerivedKey`, or nothing.
struct WantDerivedKey {
    CircuitId circuit = 0;
};

struct DerivationEnded {
    CircuitId circuit = 0;
    std::optional<Failure> failure;
};

struct DerivedKeyJudged {
    CircuitId circuit = 0;
    enum class Verdict : std::uint8_t { faster, slower, damaged, wrong } verdict = Verdict::faster;
};

struct KeyState {
    CircuitId circuit = 0;
    Optimisation optimisation;
};

using Report =
    std::variant<Ready, MatricesBuilt, KeyLoaded, CircuitRefused, WantSegments, Filled, NoCauseFound, Released, Proved,
                 TaskFailed, DeviceFailed, WantCopy, CopyFilled, CopyReleased, KeyEvicted, Marked, Preparing, Logged,
                 Leaving, NeedsMemory, Described, WantDerivedKey, DerivationEnded, DerivedKeyJudged, KeyState>;

}  // namespace millrace::protocol
