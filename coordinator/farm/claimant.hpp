#pragma once

#include "coordinator/store/shared_queue.hpp"

namespace millrace::coordinator {

/// Takes partitions from the shared queue as fast as the host wants them, keeps their leases, and delivers what comes
/// of them, however long the database is away. To its host, each claim is a job of one partition.
class Claimant {
public:
    class Prover {
    public:
        virtual ~Prover() = default;

        [[nodiscard]] virtual store::ClaimRequest demand() const = 0;
        /// All but what it holds.
        [[nodiscard]] virtual store::Heartbeat describe() = 0;
        /// Of the last description.
        virtual void drop_circuits_but(const std::vector<std::string>& needed_contents) = 0;
        /// Whether it has workers that can finish what it holds.
        [[nodiscard]] virtual bool can_work() const = 0;
        /// Claims, and its own.
        [[nodiscard]] virtual std::uint64_t proved_jobs() const = 0;
        /// An empty file that no other user can read. Called on another thread.
        [[nodiscard]] virtual Descriptor create_input(const store::Claim& claim) const = 0;
        /// False if it no longer holds the circuit. Otherwise `finish` follows, unless `abandon` comes first.
        virtual bool start(protocol::JobId id, const store::Claim& claim, protocol::SharedDescriptor input) = 0;
        virtual void abandon(protocol::JobId id) = 0;
        /// Whether a claim that it has started waits for something that only this host lacks.
        [[nodiscard]] virtual bool is_held_up(protocol::JobId id) const = 0;
    };

    /// Claims are numbered from here, so that none has the id of a job in the host's own store.
    static constexpr protocol::JobId first_id = 9'000'000'000'000'000'000;

    Claimant(store::SharedQueue& queue, Prover& host, unsigned lease_s)
        : queue_(queue), host_(host), lease_s_(lease_s) {}

    /// About once a second.
    void tick();
    /// Whenever the host's demand may have grown.
    void claim_if_needed();
    void on_queued();
    void on_ended(protocol::JobId shared_job);

    /// A failure's owner decides whether the job ends, or the partition goes back to the queue.
    void finish(protocol::JobId id, store::Ending ending);
    /// Returns to the queue whatever is not finished.
    void give_back();
    /// Whether exiting now would drop a proof, leave a claim to run out that could be returned, or cut a heartbeat
    /// short.
    [[nodiscard]] bool has_loose_ends() const;

    /// As of the last heartbeat. Its error is also that of claims and deliveries, which have a connection of their own.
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
    /// What the queue had nothing for, since the last news.
    std::optional<std::vector<store::ClaimRequest::Want>> unmet_;
    std::uint64_t news_ = 0, proved_ = 0;
    /// Since it last asked for the oldest partition: its claims, and what `proved_jobs` was then.
    std::uint64_t claims_since_oldest_ = 0, proved_jobs_at_oldest_ = 0;
    /// Ticks until it claims again after a fault of its own, and ticks for which it has had no workers.
    unsigned rest_s_ = 0, unable_s_ = 0;

    protocol::FarmStatus status_;
    std::string claim_error_, delivery_error_;
    /// Ticks for which heartbeats have got through and deliveries have not.
    unsigned undelivered_s_ = 0;
};

}  // namespace millrace::coordinator
