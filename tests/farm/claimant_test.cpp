#include "coordinator/farm/claimant.hpp"

#include <gmock/gmock.h>

namespace millrace::store {
namespace {

/// Records claims and heartbeats, which the test answers.
class ScriptedQueue final : public SharedQueue {
public:
    void claim(ClaimRequest demand, Then<std::vector<Claim>> then) override {
        demands.push_back(std::move(demand));
        on_claimed = std::move(then);
    }
    void heartbeat(Heartbeat heartbeat, Then<HeartbeatAnswer> then) override {
        states.push_back(heartbeat.host.state);
        renewed = heartbeat.held;
        on_beaten = std::move(then);
    }
    void answer_claim() { std::exchange(on_claimed, nullptr)(std::vector<Claim>{}); }
    void answer_heartbeat() { std::exchange(on_beaten, nullptr)(HeartbeatAnswer{}); }

    void add_job(StoredJob, Then<Admitted>) override {}
    void end_job(JobId, Ending, Then<Nothing>) override {}
    void find_by_key(UserId, std::string, Then<std::optional<Admitted>>) override {}
    void find_job(JobId, Then<std::optional<FoundJob>>) override {}
    void list_jobs(JobQuery, Then<std::vector<ListedJob>>) override {}
    void expire(std::uint64_t, Then<std::uint64_t>) override {}
    void identify(Then<std::uint64_t>) override {}
    void fetch_input(Claim, std::function<Descriptor()>, Then<protocol::SharedDescriptor> then) override {
        on_fetched = std::move(then);
    }
    void deliver(std::vector<Delivery> given, Then<std::vector<ClaimId>> then) override {
        deliveries = std::move(given);
        if (takes_deliveries) return then(std::vector<ClaimId>{});
        then(Failure{Fault::system, "too many clients", protocol::Reason::store_away});
    }
    void watch(std::vector<JobId>, Then<std::vector<JobId>>) override {}

    std::vector<ClaimRequest> demands;
    std::vector<std::string> states;
    std::vector<ClaimId> renewed;
    Then<std::vector<Claim>> on_claimed;
    Then<HeartbeatAnswer> on_beaten;
    Then<protocol::SharedDescriptor> on_fetched;
    std::vector<Delivery> deliveries;
    bool takes_deliveries = false;
};

/// A host whose own jobs leave room only for urgent ones.
class ABusyClaimant : public ::testing::Test, private coordinator::Claimant::Prover {
protected:
    std::string state_ = "serving";
    std::uint64_t own_jobs_ = 0;
    bool is_held_up_ = false;
    ScriptedQueue queue_;
    coordinator::Claimant claimant_{queue_, *this, 30};

private:
    [[nodiscard]] ClaimRequest demand() const override {
        return state_ == "serving" ? ClaimRequest{{{"x", protocol::Priority::high}}, 1} : ClaimRequest{};
    }
    [[nodiscard]] Heartbeat describe() override { return {.host = {.state = state_}}; }
    void drop_circuits_but(const std::vector<std::string>&) override {}
    [[nodiscard]] bool can_work() const override { return true; }
    [[nodiscard]] std::uint64_t proved_jobs() const override { return own_jobs_; }
    [[nodiscard]] Descriptor create_input(const Claim&) const override { return {}; }
    bool start(JobId, const Claim&, protocol::SharedDescriptor) override { return true; }
    void abandon(JobId) override {}
    [[nodiscard]] bool is_held_up(JobId) const override { return is_held_up_; }
};

TEST_F(ABusyClaimant, AsksForTheOldestPartitionAfterEverySixteenJobsOfItsOwn) {
    std::vector<std::uint64_t> turns;
    for (; own_jobs_ < 40; ++own_jobs_) {
        claimant_.tick();
        if (queue_.demands.back().oldest_first) turns.push_back(own_jobs_);
        queue_.answer_claim();
    }
    EXPECT_THAT(turns, ::testing::ElementsAre(16, 32));
}

TEST_F(ABusyClaimant, ShowsThatItCannotDeliverAndLetsThoseClaimsRunOut) {
    claimant_.claim_if_needed();
    std::exchange(queue_.on_claimed, nullptr)(std::vector<Claim>{{.id = {7, 0, 1}}});
    claimant_.finish(coordinator::Claimant::first_id, {});
    for (unsigned second = 1; second <= 31; ++second) {
        claimant_.tick();
        queue_.answer_heartbeat();
        EXPECT_EQ(queue_.renewed.size(), second <= 30 ? 1U : 0U);
        EXPECT_EQ(claimant_.status().error, "too many clients");
    }
}

TEST_F(ABusyClaimant, ReturnsAClaimThatHasBeenHeldUpForALease) {
    claimant_.claim_if_needed();
    std::exchange(queue_.on_claimed, nullptr)(std::vector<Claim>{{.id = {7, 0, 1}}});
    queue_.on_fetched(protocol::SharedDescriptor());
    for (unsigned second = 1; second <= 100; ++second) {
        is_held_up_ = second > 70;
        claimant_.tick();
    }
    EXPECT_TRUE(queue_.deliveries.empty());
    claimant_.tick();
    EXPECT_EQ(queue_.deliveries.at(0).kind, Delivery::Kind::returned);
}

TEST_F(ABusyClaimant, LeavesEachFailureToItsOwner) {
    claimant_.claim_if_needed();
    std::exchange(queue_.on_claimed, nullptr)(std::vector<Claim>(3));
    JobId id = coordinator::Claimant::first_id;
    for (const Fault fault : {Fault::job, Fault::shortage, Fault::system}) claimant_.finish(id++, {Failure{fault}});
    claimant_.tick();
    std::vector<Delivery::Kind> kinds;
    for (const Delivery& delivery : queue_.deliveries) kinds.push_back(delivery.kind);
    EXPECT_THAT(kinds,
                ::testing::ElementsAre(Delivery::Kind::ended, Delivery::Kind::returned, Delivery::Kind::host_failed));
}

TEST_F(ABusyClaimant, DoesNotRestForInputsThatAWitnessProgramRejects) {
    claimant_.claim_if_needed();
    std::exchange(queue_.on_claimed, nullptr)(std::vector<Claim>(5));
    queue_.takes_deliveries = true;
    for (JobId id = 0; id < 5; ++id)
        claimant_.finish(coordinator::Claimant::first_id + id, {Failure{Fault::job, "", protocol::Reason::this_host}});
    claimant_.on_queued();
    EXPECT_EQ(queue_.demands.size(), 2U);
}

TEST_F(ABusyClaimant, StopsOnlyOnceItsLastClaimIsAnsweredAndTheFarmHasHeard) {
    claimant_.tick();
    state_ = "stopping";
    claimant_.tick();
    queue_.answer_heartbeat();
    ASSERT_THAT(queue_.states, ::testing::ElementsAre("serving", "stopping"));
    queue_.answer_heartbeat();
    EXPECT_TRUE(claimant_.has_loose_ends());
    queue_.answer_claim();
    EXPECT_FALSE(claimant_.has_loose_ends());

    claimant_.tick();
    EXPECT_TRUE(claimant_.has_loose_ends());
    claimant_.tick();
    claimant_.tick();
    EXPECT_FALSE(claimant_.has_loose_ends()) << "a silent database must not hold up a stop";
}

}  // namespace
}  // namespace millrace::store
