#pragma once

#include "common/protocol/channel.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::store {

/// One host's right to deliver one partition. A later claim of it has a higher attempt, which fences this one.
struct ClaimId {
    JobId job = 0;
    std::uint32_t partition = 0, attempt = 0;

    friend bool operator==(const ClaimId&, const ClaimId&) = default;
};

struct ClaimRequest {
    struct Want {
        /// The hashes of the files that the job's circuit must have.
        std::string content;
        protocol::Priority lowest = protocol::Priority::low;

        friend bool operator==(const Want&, const Want&) = default;
    };

    std::vector<Want> wants;
    std::uint32_t partitions = 0;
    /// Claims the oldest partitions, whatever their priority, instead of the most urgent.
    bool oldest_first = false;
    /// Claims that the host already holds. They are skipped even if their leases have expired, since a new attempt
    /// would fence their proofs.
    std::vector<ClaimId> held;
    /// By priority, whose partition the host claimed last. Users take turns, in the order of their numbers.
    std::array<UserId, protocol::priority_names.size()> last_users{};
};

struct Claim {
    ClaimId id;
    std::string content;
    UserId user = 0;
    protocol::Priority priority = protocol::Priority::normal;
    std::optional<UnixMs> deadline_ms;
    std::string input_name;
    std::uint64_t input_bytes = 0;
    std::optional<Blinding> blinding;
    /// How many earlier claims ran out.
    std::uint32_t losses = 0;
    /// False if it was submitted while the farm had no key.
    bool is_encrypted = false;
    /// Its r and s cannot be read, so fetching its input fails.
    bool is_damaged = false;
};

struct Delivery {
    enum class Kind : std::uint8_t {
        ended,        ///< With the partition's proof, or the job's failure.
        host_failed,  ///< The failure is the job's only once every live host that holds its circuit has failed too.
        returned,     ///< Nothing is wrong with it.
    };

    ClaimId claim;
    Kind kind = Kind::ended;
    /// The outcome, as if the job had only this partition.
    Ending ending;
};

/// What a host says about itself, about once a second.
struct Heartbeat {
    protocol::HostStatus host;
    /// The content hashes of the circuits that the host holds.
    std::vector<std::string> contents;
    std::vector<ClaimId> held;
    /// The content hashes of removed circuits, which the host would like to drop.
    std::vector<std::string> removed_contents;
};

struct HeartbeatAnswer {
    /// The host's claims that another host now has, or whose jobs have ended.
    std::vector<ClaimId> lost;
    /// Those of the removed contents that jobs still need, and that no other live host holds.
    std::vector<std::string> needed_contents;
    /// Whether another running coordinator has this host's id.
    bool has_twin = false;
    protocol::FarmStatus farm;
};

/// The job queue that a farm's hosts share. Only calls of the same kind keep their order. While the database is
/// unreachable, a call waits some seconds and then fails with `Reason::store_away`; it may still have taken effect.
class SharedQueue : public JobQueue {
public:
    /// Each claim lasts for the lease, unless a heartbeat renews it.
    virtual void claim(ClaimRequest demand, Then<std::vector<Claim>> then) = 0;
    /// Writes the claim's input into the empty file that `create` gives, which is called on another thread.
    virtual void fetch_input(Claim claim, std::function<Descriptor()> create,
                             Then<protocol::SharedDescriptor> then) = 0;
    /// Answers with the claims that were fenced, whose deliveries are ignored.
    virtual void deliver(std::vector<Delivery> deliveries, Then<std::vector<ClaimId>> then) = 0;
    /// Renews this host's claims, and frees every host's expired ones.
    virtual void heartbeat(Heartbeat heartbeat, Then<HeartbeatAnswer> then) = 0;
};

struct QueueSettings {
    std::string url;
    /// The `farm_key_file` setting, or empty.
    std::string key_file;
    /// Its first digits name the host, across restarts.
    protocol::Epoch epoch = 0;
    std::chrono::milliseconds lease{};
    /// How long a call waits for a database that is away.
    std::chrono::milliseconds patience = std::chrono::seconds(10);
    /// Hints, which may be lost: there is something to claim; a job has failed, or has ended while it was watched.
    std::function<void()> on_queued = [] {};
    std::function<void(JobId)> on_ended = [](JobId) {};
};

/// It connects, and creates or upgrades the schema, in the background. Throws if libpq is missing, or if the key
/// cannot be read or is needed and not given.
std::unique_ptr<SharedQueue> open_postgres_queue(const QueueSettings& settings, const Post& post);

}  // namespace millrace::store
