#include <gmock/gmock.h>
#include <random>

#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr UserId alice = 1, bob = 2, carol = 3;

/// One device that holds two partitions, and a synthesis that takes no time.
class FairShares : public Rig {
protected:
    void SetUp() override { start("GPU-a", 2); }

    void submit_as(UserId user, std::size_t jobs, CircuitId of = circuit, Instant deadline = Instant::max()) {
        for (std::size_t count = 0; count < jobs; ++count) {
            owners_[++last_job_] = user;
            feed(JobSubmitted{last_job_, of, user, Priority::normal, {{"witness.wtns"}}, deadline});
        }
    }

    /// Proves so many partitions, and returns their jobs.
    std::vector<JobId> work(std::size_t partitions) {
        std::vector<JobId> proved;
        while (proved.size() < partitions) {
            while (const auto next = find_order<Synthesise>(synth)) {
                report(synth, WantSegments{next->task});
                report(synth, Filled{order<Lease>(synth).task, 1, 100});
            }
            const auto given = order<Prove>(gpu);
            now_ += given.circuit == circuit ? 100ms : 1000ms;
            report(gpu, Proved{given.task, true, {.bytes = {1}}, {}});
            proved.push_back(given.task.job);
            std::erase_if(commands_, [](const Command& each) { return !std::holds_alternative<SendOrder>(each); });
        }
        return proved;
    }

    [[nodiscard]] std::ptrdiff_t share_of(UserId user, const std::vector<JobId>& jobs) const {
        return std::count_if(jobs.begin(), jobs.end(), [&](JobId job) { return owners_.at(job) == user; });
    }

    std::map<JobId, UserId> owners_;
    JobId last_job_ = 0;
};

TEST_F(FairShares, AJobStartsWithinAFewPartitionsBehindAnotherUsersTenThousand) {
    submit_as(alice, 10'000);
    work(50);
    submit_as(bob, 1);
    EXPECT_EQ(share_of(bob, work(4)), 1);
    EXPECT_EQ(scheduler_->unfinished_partitions_of(alice), 10'000U - 53);
    EXPECT_EQ(scheduler_->unfinished_partitions_of(bob), 0U);
}

TEST_F(FairShares, AJobAlsoPassesABacklogThatIsAlreadySynthesised) {
    feed(SlotsChanged{1});
    submit_as(alice, 200);
    work(5);
    ASSERT_GT(leased(), 150U);
    submit_as(bob, 1);
    EXPECT_EQ(share_of(bob, work(4)), 1);
}

TEST_F(FairShares, UsersGetEqualSharesHoweverLongOneHadTheDeviceAlone) {
    submit_as(alice, 1000);
    work(300);
    submit_as(bob, 500);
    submit_as(carol, 100);
    const std::vector<JobId> proved = work(150);
    for (const UserId user : {alice, bob, carol}) EXPECT_NEAR(share_of(user, proved), 50, 4) << user;
}

TEST_F(FairShares, ShareIsOfTheDevicesTimeAndNotOfItsPartitions) {
    constexpr CircuitId slow = 2;
    feed(CircuitAdded{slow, needs, "slow.zkey", std::nullopt});
    report(synth, MatricesBuilt{order<BuildMatrices>(synth).circuit});
    report(gpu, KeyLoaded{order<LoadKey>(gpu).circuit});
    submit_as(alice, 500, slow);
    submit_as(bob, 500);
    work(60);
    EXPECT_THAT(share_of(alice, work(220)), ::testing::AllOf(::testing::Ge(17), ::testing::Le(26)));
}

TEST_F(FairShares, DeadlinesReorderAUsersOwnJobsAndTakeNothingFromAnother) {
    submit_as(alice, 300);
    submit_as(bob, 300);
    work(20);
    std::vector<JobId> proved;
    for (int round = 0; round < 100; ++round) {
        submit_as(bob, 1, circuit, now_ + 1h - round * 1s);
        proved.push_back(work(1).front());
    }
    EXPECT_NEAR(share_of(alice, proved), 50, 4);
    EXPECT_GT(std::count_if(proved.begin(), proved.end(), [](JobId job) { return job > 600; }), 35);
}

}  // namespace

}  // namespace millrace::scheduler
