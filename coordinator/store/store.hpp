#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "common/os/file_origin.hpp"
#include "common/os/mapped_file.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/protocol/worker_messages.hpp"
#include "coordinator/job_origin.hpp"

namespace millrace::store {

using protocol::CircuitId;
using protocol::Failure;
using protocol::JobId;
using protocol::UserId;

/// Milliseconds since 1970, which unlike an `Instant` mean the same after a reboot.
using UnixMs = std::int64_t;

inline UnixMs unix_now_ms() {
    return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

/// One of a circuit's files.
struct StoredFile {
    /// What its user called it, and what `KeptFiles` calls the cluster's copy.
    std::string name, kept_name;
    /// The hash of the original file.
    std::string sha256;
    /// The checksum of the copy. Schema version 1 stored neither this nor an origin.
    std::optional<std::uint64_t> checksum;
    FileOrigin origin;
};

struct StoredCircuit {
    CircuitId id = 0;
    std::string name;
    /// A removed circuit stays in the store until its jobs have ended.
    bool removed = false;
    bool automatic = false;
    protocol::Priority priority = protocol::Priority::normal;
    StoredFile key;
    std::optional<StoredFile> r1cs, source;
    bool source_is_program = false;
    /// The id of Filecoin's circuit that the key is for, or empty.
    std::string filecoin;
    /// The stamp of the key's file, if the key came from `filecoin_params`.
    std::string folder_stamp;
    std::optional<StoredFile> source_data;
    /// Whether the configuration declared it.
    bool declared = false;
};

/// What a client hands in for a new job.
struct GivenInputs {
    /// The hashes of the files that its circuit must have.
    std::string content;
    std::vector<MappedFile> files;
    /// One for each file, or none.
    std::vector<Blinding> blindings;
};

struct StoredJob {
    /// The store chooses the id, and never reuses it.
    JobId id = 0;
    UserId user = 0;
    CircuitId circuit = 0;
    std::string circuit_name;
    protocol::Priority priority = protocol::Priority::normal;
    UnixMs submitted_ms = 0;
    std::optional<UnixMs> deadline_ms;
    std::optional<std::string> idempotency_key;
    std::string content_sha256;
    /// What `InputFolder` calls its inputs. Empty for a producer's job.
    std::string inputs_name;
    /// The store records only whether this is `submitted`.
    JobOrigin origin = JobOrigin::submitted;
    /// One for each partition.
    std::vector<std::string> input_names;
    /// The partitions that are proved already.
    std::map<std::uint32_t, protocol::PartitionResult> proved;
    /// Set only while the job is being added to a `JobQueue`.
    std::shared_ptr<const GivenInputs> inputs;
    /// From `InputFolder::checksums`. Empty for a job that has no stored inputs, or that version 1 stored.
    std::vector<std::uint64_t> input_checksums;
    std::string key_sha256;
    /// A shared queue refuses the job if its user would then have more unproved partitions than this.
    std::optional<unsigned> user_limit;
};

struct Ending {
    protocol::JobOutcome outcome;
    /// What the witness source printed.
    std::string log;
    UnixMs ended_ms = 0;
};

/// The job that already has the new job's idempotency key, or else the new job.
struct Admitted {
    JobId id = 0;
    bool is_new = false;
    std::string content_sha256;
    /// What an earlier job was accepted for.
    std::string circuit_name, key_sha256;
};

struct FoundJob {
    UserId user = 0;
    std::optional<Ending> ending;
};

struct JobQuery {
    /// If unset, all users' jobs match.
    std::optional<UserId> user;
    std::optional<JobId> only, before;
    bool with_finished = false;
    std::uint32_t limit = 0;
};

struct ListedJob {
    JobId id = 0;
    /// Lacks the public id and the state. Only a shared queue fills in an unfinished job's progress.
    protocol::JobSummary summary;
    bool is_running = false;
    /// The `Progress` stage, if the queue knows more than `is_running` says.
    std::string stage;
};

/// What a coordinator starts from.
struct Snapshot {
    /// Chosen at random when the store was created. Its first digits are in every job's public id.
    std::uint64_t identity = 0;
    std::vector<StoredCircuit> circuits;
    /// The unfinished ones, oldest first.
    std::vector<StoredJob> jobs;
    protocol::JobTotals ended;
    /// Oldest first.
    std::vector<protocol::ClusterEvent> events;
};

inline constexpr std::size_t kept_events = 50;

inline Failure over_user_limit(std::uint64_t limit, std::uint64_t queued) {
    return {Fault::job,
            fmt::format("the cluster's limits allow you {} queued partitions, and you have {}. Submit the job later",
                        limit, queued),
            protocol::Reason::queue_full};
}

struct Nothing {};

/// Called on the coordinator's thread, after the change is durable or has been undone.
template <class Value>
using Then = std::function<void(std::variant<Failure, Value>)>;

/// Runs a callback on the coordinator's thread. It is called from another.
using Post = std::function<void(std::function<void()>)>;

/// Jobs and their results. No call waits, and calls take effect and are answered in order.
class JobStore {
public:
    virtual ~JobStore() = default;

    virtual void add_job(StoredJob job, Then<Admitted> then) = 0;
    /// A job that has ended keeps its first ending.
    virtual void end_job(JobId job, Ending ending, Then<Nothing> then) = 0;

    virtual void find_by_key(UserId user, std::string idempotency_key, Then<std::optional<Admitted>> then) = 0;
    virtual void find_job(JobId job, Then<std::optional<FoundJob>> then) = 0;
    /// Lists the newest first.
    virtual void list_jobs(JobQuery query, Then<std::vector<ListedJob>> then) = 0;
    /// Deletes a bounded number of the jobs that ended over `lifetime_ms` ago by the store's clock, oldest first.
    /// Answers with how many it deleted.
    virtual void expire(std::uint64_t lifetime_ms, Then<std::uint64_t> then) = 0;
};

/// A store whose jobs get done: adding one queues it, and ending one stops the work on it.
class JobQueue : public JobStore {
public:
    /// Gives the number whose first digits are in every job's public id.
    virtual void identify(Then<std::uint64_t> then) = 0;
    /// Asks to hear when these jobs end. Gives those that are known to be over already.
    virtual void watch(std::vector<JobId> jobs, Then<std::vector<JobId>> then) = 0;
};

/// One host's circuits and jobs, across restarts.
class Store : public JobStore {
public:
    /// The only blocking call. It must come before any other.
    virtual Snapshot load() = 0;

    /// Adds the circuit, or replaces the one with the same id.
    virtual void put_circuit(StoredCircuit circuit, Then<Nothing> then) = 0;
    virtual void erase_circuit(CircuitId id, Then<Nothing> then) = 0;

    virtual void put_partition(JobId job, std::uint32_t index, protocol::PartitionResult result,
                               Then<Nothing> then) = 0;

    /// Only the latest `kept_events` stay.
    virtual void add_event(protocol::ClusterEvent event, Then<Nothing> then) = 0;
    /// Answers once all earlier calls have been answered.
    virtual void flush(Then<Nothing> then) = 0;
    /// Like `flush`, for shutdown. Unless someone is reading the database, its main file then holds everything.
    virtual void settle(Then<Nothing> then) = 0;
};

}  // namespace millrace::store
