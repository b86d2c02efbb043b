#pragma once

#include "coordinator/store/shared_queue.hpp"

namespace millrace::coordinator {

/// Claims partitions from the shared queue as fast as the host wants them, renews their leases, and delivers their
/// results, retrying through any database outage. The host sees each claim as a job of one partition.
class Claimant {
public:
    class Prover {
    public:
        virtual ~Prover() = default;

        [[nodiscard]] virtual store::ClaimRequest demand() const = 0;
        /// The host's heartbeat, except for the claims held, which `Claimant` fills in.
        [[nodiscard]] virtual store::Heartbeat describe() = 0;
        /// Drops the removed circuits that the last `describe` listed, except those that the farm still needs.
        virtual void drop_circuits_but(const std::vector<std::string>& needed_contents) = 0;
        /// Whether the host has workers that can finish its claims.
        [[nodiscard]] virtual bool can_work() const = 0;
        /// Counts both claims and the host's own jobs.
        [[nodiscard]] virtual std::uint64_t proved_jobs() const = 0;
        /// An empty file that no other user can read. Called on another thread.
        [[nodiscard]] virtual Descriptor create_input(const store::Claim& claim) const = 0;
        /// False if the host no longer has the circuit. Otherwise `finish` follows, unless `abandon` comes first.
        virtual bool start(protocol::JobId id, const store::Claim& claim, protocol::SharedDescriptor input) = 0;
        virtual void abandon(protocol::JobId id) = 0;
        /// Whether a started claim waits for something that only this host lacks.
        [[nodiscard]] virtual bool is_held_up(protocol::JobId id) const = 0;
    };

    /// Claims are numbered from here, so that none has the id of a job in the host's own store.
    static constexpr protocol::JobId first_id = 9'000'000'000'000'000'000;

    Claimant(store::SharedQueue& queue, Prover& host, unsigned lease_s)
        : queue_(queue), host_(host), lease_s_(lease_s) {}

    /// Call about once a second.
    void tick();
    /// Call whenever the host's demand may have grown.
    void claim_if_needed();
    void on_queued();
    void on_ended(protocol::JobId shared_job);

    /// After a failure, whose fault it is decides whether the job ends or the partition goes back to the queue.
    void finish(protocol::JobId id, store::Ending ending);
    /// Returns to the queue whatever is not finished.
    void give_back();
    /// Whether exiting now would lose a proof, let a claim expire that could be returned, or cut a heartbeat short.
    [[nodiscard]] bool has_loose_ends() const;

    /// The status at the last heartbeat. Its error also covers claims and deliveries, which use another connection.
    [[nodiscard]] protocol::FarmStatus status() const;
    [[nodiscard]] std::uint64_t shared_partitions() const { return status_.unfinished_partitions; }

private:
    struct Held {
        store::ClaimId claim;
        bool is_fetching = true;
        std::optional<store::Delivery> delivery;
        unsigned held_up_s = 0;
    };

    [[nodiscard]] std::vector<store::ClaimId> held_claims() const;
    void heartbeat();
    void give_back_what_is_held_up();
    void note_turns(const std::vector<store::Claim>& claims);
    void take(const store::Claim& claim);
    void settle(protocol::JobId id, store::Delivery::Kind kind, store::Ending ending = {});
    void deliver();
    void forget(const std::function<bool(const store::ClaimId&)>& is_lost);

    store::SharedQueue& queue_;
    Prover& host_;
    unsigned lease_s_;
    std::map<protocol::JobId, Held> held_;
    protocol::JobId next_id_ = first_id;
    bool claiming_ = false, delivering_ = false, has_twin_ = false;
    /// Ticks that have asked for a heartbeat since the last answer. One heartbeat is under way, unless it is 0.
    unsigned heartbeats_due_ = 0;
    /// The last request that the queue had nothing for. Cleared when there may be new work.
    std::optional<std::vector<store::ClaimRequest::Want>> unmet_;
    std::uint64_t news_ = 0, proved_ = 0;
    decltype(store::ClaimRequest::last_users) last_users_{};
    /// Claims made since the oldest partition was last asked for, and the value of `proved_jobs` at that time.
    std::uint64_t claims_since_oldest_ = 0, proved_jobs_at_oldest_ = 0;
    /// Seconds until the host claims again after its own fault, and seconds for which it has had no workers.
    unsigned rest_s_ = 0, unable_s_ = 0;

    protocol::FarmStatus status_;
    std::string claim_error_, delivery_error_;
    /// Ticks for which heartbeats have got through and deliveries have not.
    unsigned undelivered_s_ = 0;
};

}  // namespace millrace::coordinator
