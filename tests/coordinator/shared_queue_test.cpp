#include <csignal>
#include <random>
#include <set>

#include "tests/coordinator/shared_queues.hpp"

namespace millrace::store {
namespace {

using namespace protocol;
using namespace std::chrono_literals;
using ::testing::ElementsAre, ::testing::IsEmpty;

TEST_F(SharedQueues, SpreadAJobOverHostsAndEraseItsSecretsAtTheEnd) {
    const JobId job = add(2);
    const Claim first = claim(a_).at(0), second = claim(b_).at(0);
    EXPECT_THAT(claim(a_), IsEmpty());
    EXPECT_TRUE(second.id.partition == 1 && second.blinding.value().r == Scalar{1} && second.blinding->s == Scalar{7});
    EXPECT_TRUE(deliver(b_, second, proof(22)));
    EXPECT_FALSE(ending(job));
    EXPECT_EQ(ask<std::vector<ListedJob>>(a_, &JobStore::list_jobs, JobQuery{.limit = 1}).at(0).summary.proved, 1U);
    EXPECT_TRUE(deliver(a_, first, proof(11)));
    EXPECT_FALSE(deliver(a_, first, proof(99)));
    EXPECT_THAT(proofs_of(job), ElementsAre(11, 22));
    EXPECT_EQ(std::get<JobResult>(ending(job)->outcome).timings.at(0).ms, 4);
    EXPECT_EQ(ending(job)->log, "log;log;");
    EXPECT_EQ(sql().number("SELECT (SELECT count(*) FROM queue) + (SELECT count(*) FROM inputs)"), 0);
}

TEST_F(SharedQueues, GiveOnlyWhatAHostHoldsByPriorityThenDeadlineThenAge) {
    const JobId low = add(1, {.priority = Priority::low}), foreign = add(1, {.priority = Priority::critical}, "z");
    const JobId plain = add(1), due = add(1, {.deadline_ms = 5}, "y+w"), high = add(1, {.priority = Priority::high});
    const ClaimRequest demand{{{"x", Priority::normal}, {"y+w", Priority::normal}}, 1};
    for (const JobId next : {high, due, plain}) EXPECT_EQ(claim(a_, demand).at(0).id.job, next);
    EXPECT_THAT(claim(a_, demand), IsEmpty());
    add(1, {.priority = Priority::high});
    EXPECT_EQ(claim(a_, {demand.wants, 1, true}).at(0).id.job, low);
    EXPECT_EQ(claim(b_, {{{"z"}}, 5}).at(0).id.job, foreign);
}

TEST_F(SharedQueues, FenceALateResultOnlyOnceAnotherHostHasClaimed) {
    const JobId job = add(2);
    const Claim overtaken = claim(a_).at(0), merely_late = claim(a_).at(0);
    heartbeat(b_, "b");
    EXPECT_THAT(claim(b_), IsEmpty());
    let_leases_run_out();
    const Claim again = claim(b_).at(0);
    EXPECT_TRUE(again.id.partition == 0 && again.id.attempt == overtaken.id.attempt + 1 && again.losses == 1);
    EXPECT_THAT(heartbeat(a_, "a", {merely_late.id, overtaken.id}).lost, ElementsAre(overtaken.id));
    EXPECT_THAT(claim(b_), IsEmpty()) << "the heartbeat has taken the other one back";
    EXPECT_FALSE(deliver(a_, overtaken, Failure{}));
    EXPECT_FALSE(deliver(a_, overtaken, proof(99)));
    let_leases_run_out();
    EXPECT_TRUE(deliver(a_, merely_late, proof(2)) && deliver(b_, again, proof(1)));
    EXPECT_THAT(proofs_of(job), ElementsAre(1, 2));
}

TEST_F(SharedQueues, FreeARestartedHostsClaimsAtOnceButNotAfterARestartOfTheDatabase) {
    add(1);
    heartbeat(a_, "a");
    const Claim first = claim(a_).at(0);
    sql().script("UPDATE queue SET lease_until = now() - interval '1 s'");
    server_->crash();
    server_->start();
    heartbeat(b_, "b");
    EXPECT_THAT(claim(b_), IsEmpty());
    Host restarted = join({.epoch = 9});
    EXPECT_EQ(heartbeat(restarted, "a").farm.hosts.size(), 2U);
    EXPECT_EQ(claim(b_).at(0).id.attempt, first.id.attempt + 1);
}

TEST_F(SharedQueues, GiveHostsALeaseToReturnAfterAnyAbsenceOfTheDatabase) {
    const auto restart = [this] {
        server_->stop();
        server_->start();
    };
    const auto recover_without_a_restart = [this] {
        postgres::Connection victim = sql(), bystander = sql();
        ::kill(static_cast<pid_t>(victim.number("SELECT pg_backend_pid()")), SIGKILL);
        EXPECT_THROW(bystander.script("SELECT pg_sleep(600)"), Error);
        server_->await_connections();
    };
    const auto promote = [this] {
        server_->stop();
        testing::write_file(server_->data_folder() / "standby.signal", "");
        server_->start();
        postgres::Connection(server_->url() + "&target_session_attrs=standby", 60s).script("SELECT pg_promote()");
    };
    add(1);
    claim(a_);
    for (const auto& absence : std::vector<std::function<void()>>{restart, recover_without_a_restart, promote}) {
        const char* const age =
            "UPDATE uptime SET since = now() - interval '2 h'; UPDATE queue SET lease_until = now()";
        sql().script(age);
        absence();
        heartbeat(b_, "b");
        EXPECT_THAT(claim(b_), IsEmpty());
        sql().script(age);
        heartbeat(b_, "b");
        EXPECT_EQ(claim(b_).size(), 1U);
    }
}

/// These hosts say that their jobs ended in 1970.
TEST_F(SharedQueues, EndAndExpireJobsByTheDatabasesClock) {
    const JobId proved = add(1), failed = add(1), cancelled = add(1);
    ASSERT_TRUE(deliver(a_, claim(a_).at(0), JobResult{.proofs = {{}}, .partitions = {{}}}));
    ASSERT_TRUE(deliver(a_, claim(a_).at(0), Failure{}));
    ask<Nothing>(a_, &JobStore::end_job, cancelled, Ending{Failure{}, "", 9});
    EXPECT_EQ(ask<std::uint64_t>(b_, &JobStore::expire, std::uint64_t{3'600'000}), 0U);
    sql().run("UPDATE jobs SET ended_ms = ended_ms - 3600001 WHERE id IN (?, ?)", proved, failed);
    EXPECT_EQ(ask<std::uint64_t>(b_, &JobStore::expire, std::uint64_t{3'600'000}), 2U);
}

TEST_F(SharedQueues, FailAJobForAHostsOwnFaultOnlyOnceEveryLiveHostHasTried) {
    heartbeat(a_, "a");
    heartbeat(b_, "b");
    const JobId job = add(2);
    EXPECT_TRUE(deliver(a_, claim(a_).at(0), Failure{Fault::memory, "first"}, Delivery::Kind::host_failed));
    EXPECT_FALSE(ending(job));
    const Claim other = claim(a_).at(0);
    EXPECT_EQ(other.id.partition, 1U);
    EXPECT_TRUE(deliver(b_, claim(b_).at(0), {}, Delivery::Kind::returned));
    EXPECT_TRUE(deliver(b_, claim(b_).at(0), Failure{Fault::memory, "second"}, Delivery::Kind::host_failed));
    EXPECT_EQ(std::get<Failure>(ending(job).value().outcome).message, "second");
    EXPECT_THAT(heartbeat(a_, "a", {other.id}).lost, ElementsAre(other.id));
}

TEST_F(SharedQueues, LetNoLateBeatTakeBackWhatWasReturned) {
    add(1);
    const Claim returned = claim(a_).at(0);
    EXPECT_TRUE(deliver(a_, returned, {}, Delivery::Kind::returned));
    EXPECT_THAT(heartbeat(a_, "a", {returned.id}).lost, ElementsAre(returned.id));
    EXPECT_EQ(claim(b_).at(0).losses, 0U);
}

TEST_F(SharedQueues, LetAHostRetryWhatItFailedOnceTheOthersAreGone) {
    heartbeat(b_, "b");
    add(1);
    deliver(a_, claim(a_).at(0), Failure{}, Delivery::Kind::host_failed);
    for (const bool is_gone : {false, true}) {
        if (is_gone) sql().script("DELETE FROM hosts");
        sql().script("UPDATE farm SET swept_at = '-infinity'");
        heartbeat(a_, "a");
        EXPECT_EQ(claim(a_).size(), is_gone ? 1U : 0U);
    }
}

TEST_F(SharedQueues, KeepARemovedCircuitOnlyOnTheLastHostThatItsJobsHave) {
    const auto needed = [](Host& host, const char* id) {
        return ask<HeartbeatAnswer>(host, &SharedQueue::heartbeat,
                                    Heartbeat{.host = {.id = id}, .removed_contents = {"x", "y"}})
            .needed_contents;
    };
    add(1);
    heartbeat(b_, "b");
    EXPECT_THAT(needed(a_, "a"), IsEmpty());
    EXPECT_THAT(needed(b_, "b"), ElementsAre("x"));
    deliver(b_, claim(b_).at(0), proof(1));
    EXPECT_THAT(needed(b_, "b"), IsEmpty());
}

TEST_F(SharedQueues, LeaveTheClaimsOfTwoHostsWithOneIdAlone) {
    heartbeat(a_, "same");
    heartbeat(b_, "same");
    add(1);
    const Claim held = claim(b_).at(0);
    EXPECT_TRUE(heartbeat(a_, "same").has_twin);
    EXPECT_THAT(claim(a_), IsEmpty());
    EXPECT_TRUE(deliver(b_, held, proof(1)));
}

TEST_F(SharedQueues, CarryALargeInputPackedAndNoticeDamage) {
    std::string input(20 << 20, '\0');
    std::mt19937 random(1);
    for (std::size_t index = 0; index < input.size(); index += 32) input[index] = static_cast<char>(random() % 2);
    add(1, {}, "x", input);
    EXPECT_LT(sql().number("SELECT sum(length(frame)) FROM inputs"), std::ssize(input) / 20);
    const Claim claimed = claim(b_).at(0);
    EXPECT_TRUE(fetch(b_, claimed) == input);
    sql().script("UPDATE inputs SET frame = set_byte(frame, 900, get_byte(frame, 900) # 1) WHERE chunk = 1");
    EXPECT_TRUE(testing::fails_with(Fault::system, "witness is missing or damaged", [&] { fetch(b_, claimed); }));
}

TEST_F(SharedQueues, WakeOtherHostsForNewWorkAndForAWatchedEnding) {
    std::promise<void> queued;
    std::promise<JobId> ended;
    Host listener = join(
        {.epoch = 5, .on_queued = [&] { queued.set_value(); }, .on_ended = [&](JobId id) { ended.set_value(id); }});
    ask<std::uint64_t>(listener, &SharedQueue::identify);
    const JobId job = add(1);
    queued.get_future().get();
    EXPECT_THAT(ask<std::vector<JobId>>(listener, &SharedQueue::watch, std::vector<JobId>{job, job + 1}),
                ElementsAre(job + 1));
    deliver(a_, claim(a_).at(0), proof(1));
    EXPECT_EQ(ended.get_future().get(), job);
}

TEST_F(SharedQueues, MakeOneSchemaForHostsThatStartTogetherAndNeverShareAClaim) {
    constexpr unsigned hosts = 8, partitions = 200;
    std::vector<std::future<std::pair<Host, std::uint64_t>>> starts;
    for (Epoch epoch = 10; starts.size() < hosts; ++epoch) {
        starts.push_back(std::async(std::launch::async, [this, epoch] {
            Host host = join({.epoch = epoch});
            const auto identity = ask<std::uint64_t>(host, &SharedQueue::identify);
            return std::pair(std::move(host), identity);
        }));
    }
    const JobId job = add(partitions);
    std::vector<std::future<unsigned>> counts;
    for (auto& start : starts) {
        auto started = start.get();
        EXPECT_EQ(started.second, ask<std::uint64_t>(a_, &SharedQueue::identify));
        counts.push_back(std::async(std::launch::async, [host = std::move(started.first)]() mutable {
            unsigned count = 0;
            for (auto claims = claim(host); !claims.empty(); claims = claim(host), ++count)
                EXPECT_TRUE(deliver(host, claims[0], proof(claims[0].id.partition)));
            return count;
        }));
    }
    unsigned total = 0;
    for (auto& count : counts) total += count.get();
    EXPECT_EQ(total, partitions);
    EXPECT_EQ(proofs_of(job).at(199), 199);
}

TEST_F(SharedQueues, RefuseAnAbsentServerALaterSchemaAndAnotherFarm) {
    Host host = join({.epoch = 5, .patience = 0ms});
    const auto identify = [&] { return ask<std::uint64_t>(host, &SharedQueue::identify); };
    const auto look = [&] { return ask<std::optional<FoundJob>>(a_, &JobStore::find_job, JobId{1}); };
    identify();
    look();
    const auto restart_after = [this](const char* change) {
        sql().script(change);
        server_->crash();
        server_->start();
    };
    restart_after("UPDATE farm SET version = 99");
    EXPECT_TRUE(testing::fails_with(Fault::system, "from a later release", look));
    restart_after("DROP SCHEMA millrace CASCADE");
    EXPECT_TRUE(testing::fails_with(Fault::system, "another farm", look));
    server_->crash();
    EXPECT_TRUE(
        testing::fails_with(Fault::system, "cannot reach the store postgresql://", [&] { return claim(host); }));
}

TEST_F(SharedQueues, GiveUsersTurnsWithinEachPriority) {
    const UserId many = 5, token = token_user | 9, few = 7;
    add(50, {.user = many, .deadline_ms = 1});
    add(2, {.user = token});
    add(1, {.user = few});
    add(1, {.user = few, .priority = Priority::low});
    ClaimRequest demand{{{"x"}}, 1};
    std::vector<UserId> served;
    while (served.size() < 7) {
        const Claim next = claim(a_, demand).at(0);
        served.push_back(demand.last_users.at(static_cast<std::size_t>(next.priority)) = next.user);
    }
    EXPECT_THAT(served, ElementsAre(many, few, token, many, token, many, many));
}

TEST_F(SharedQueues, HoldAUserToItsLimitUntilItsPartitionsAreProved) {
    const StoredJob limited{.user = 5, .user_limit = 3};
    add(2, limited);
    add(9, {.user = 6}, "y");
    EXPECT_THAT([&] { add(2, limited); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("allow you 3 queued partitions, and you have 2")));
    EXPECT_TRUE(deliver(a_, claim(a_).at(0), proof(1)));
    add(2, limited);
    EXPECT_EQ(sql().number("SELECT count(*) FROM jobs"), 3);
}

}  // namespace
}  // namespace millrace::store
