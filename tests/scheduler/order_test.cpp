#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using namespace std::chrono_literals;

class Ordering : public Rig {
protected:
    void submit_due(JobId job, Priority priority, std::chrono::seconds deadline) {
        feed(JobSubmitted{job, circuit, 0, priority, {{"witness.wtns", {}}}, now_ + deadline});
    }

    JobId prove_next() {
        synthesise();
        return prove(gpu).task.job;
    }
};

TEST_F(Ordering, TakesTheEarliestDeadlineFirstWithinAPriority) {
    start();
    submit(1);  // Starts at once.
    submit(2);
    submit_due(3, Priority::normal, 60s);
    submit_due(4, Priority::normal, 30s);
    submit_due(5, Priority::low, 1s);
    submit(6, Priority::high);
    for (const JobId job : {1, 6, 4, 3, 2, 5}) EXPECT_EQ(prove_next(), job);
}

TEST_F(Ordering, StillProvesAJobThatIsLateAndSaysByHowMuch) {
    start();
    submit_due(1, Priority::normal, 1s);
    now_ += 3s;
    prove_next();
    const auto ended = command<JobEnded>();
    EXPECT_TRUE(std::holds_alternative<JobResult>(ended.outcome));
    EXPECT_EQ(ended.late_ms, 2000);
}

TEST_F(Ordering, GivesAnOldJobOneTurnInSixteenUnderAFloodOfUrgentOnes) {
    start();
    submit(1, Priority::low, 3);
    submit(2, Priority::high, 100);
    std::vector<unsigned> turns;
    for (unsigned turn = 1; turn <= 60; ++turn) {
        if (prove_next() == 1) turns.push_back(turn);
    }
    EXPECT_THAT(turns, ::testing::ElementsAre(1, 17, 33));
}

TEST_F(Ordering, LetsAnOldJobPassCriticalWorkOnlyAfterALongRunOfIt) {
    start();
    submit(1, Priority::low, 2);
    submit(2, Priority::critical, 100);
    EXPECT_EQ(prove_next(), 1U);
    for (unsigned turn = 0; turn < 64; ++turn) EXPECT_EQ(prove_next(), 2U);
    EXPECT_EQ(prove_next(), 1U);
}

TEST_F(Ordering, KeepsAProcessAndRoomForACircuitThatExpectsCriticalJobs) {
    set_budget(7);
    start();
    join(9);
    feed(CriticalWorkExpected{circuit});
    submit(1, Priority::high, 5);
    lease();
    EXPECT_FALSE(find_order<Synthesise>(9));
    submit(2, Priority::critical);
    EXPECT_EQ(lease(9).task.job, 2U);
}

TEST_F(Ordering, GivesUpAWaitingPartitionForCriticalWorkWhenNoRoomCouldBeKept) {
    set_budget(4);
    start();
    submit(1, Priority::normal, 2);
    report(gpu, Released{synthesise()});
    synthesise(3);
    submit(2, Priority::critical);
    synthesise();
    EXPECT_EQ(prove(gpu).task.job, 1U);
    EXPECT_EQ(prove(gpu).task.job, 2U);
    EXPECT_EQ(synthesise(), (TaskId{1, 1, 1}));
}

TEST_F(Ordering, WaitsForTheDeviceThatHoldsTheKeyUnlessLoadingItIsQuicker) {
    for (const auto load_time : {100s, 1s}) {
        set_budget(1024);
        commands_.clear();
        start();
        join(other_gpu, "GPU-b");
        now_ += load_time;
        report(other_gpu, KeyLoaded{circuit});
        report(other_gpu, KeyEvicted{circuit});
        submit(1);
        synthesise();
        now_ += 5s;
        prove(gpu);

        submit(2, Priority::normal, 2);
        synthesise();
        synthesise();
        EXPECT_TRUE(find_order<Prove>(gpu));
        EXPECT_EQ(find_order<Prove>(other_gpu).has_value(), load_time == 1s);
    }
}

TEST_F(Ordering, SynthesisesOnEachDevicesOwnNodeIntoThatNodesSegments) {
    constexpr WorkerId other_synth = 9;
    join(synth, "", 1, 0);
    join(other_synth, "", 1, 1);
    join(gpu, "GPU-a", 1, 1);
    join(other_gpu, "GPU-b", 1, 0);
    feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
    report(synth, MatricesBuilt{circuit});
    for (const WorkerId worker : {gpu, other_gpu}) report(worker, KeyLoaded{circuit});
    std::map<SegmentId, WorkerId> writers;
    for (JobId job = 1; job <= 3; ++job) {
        submit(job, Priority::normal, 2);
        const std::map<WorkerId, Lease> leases{{other_synth, lease(other_synth)}, {synth, lease(synth)}};
        for (const auto& [worker, granted] : leases) {
            for (const SegmentId id : granted.segments) EXPECT_EQ(writers.emplace(id, worker).first->second, worker);
            report(worker, Filled{granted.task, 1, 100});
        }
        EXPECT_EQ(prove(gpu).task, leases.at(other_synth).task);
        EXPECT_EQ(prove(other_gpu).task, leases.at(synth).task);
    }
}

TEST_F(Ordering, FillsADeepWorkerOnlyWithPartitionsThatAreSoonOver) {
    for (const auto device_time : {1ms, 1000ms}) {
        set_budget(1024);
        commands_.clear();
        start("cpu", 8);
        submit(1);
        synthesise();
        now_ += device_time;
        prove(gpu);
        submit(2, Priority::normal, 8);
        for (int count = 0; count < 8; ++count) synthesise();
        EXPECT_EQ(scheduler_->worker_status(gpu, now_).partitions, device_time == 1ms ? 8U : 3U);
    }
}

TEST_F(Ordering, MarksAWaitForALeaseAsAWaitForMemory) {
    scheduler_.emplace(Settings{.budget_bytes = 5 * mebibyte, .segment_bytes = mebibyte, .timeline = true});
    start();
    join(9);
    submit(1, Priority::critical, 2);
    lease();
    commands_.clear();
    report(9, WantSegments{{1, 1, 0}});
    EXPECT_EQ(command<Mark>().event, "LEASE_WAIT");
    EXPECT_EQ(command<Mark>().event, "MEMORY_WAIT_START");
}

TEST_F(Ordering, CountsWitnessesAndASecondOpinionOnTheCpuAgainstTheBudget) {
    for (const std::uint64_t mebibytes : {7, 6}) {
        set_budget(mebibytes);
        commands_.clear();
        join(synth);
        CircuitNeeds with_witness = needs;
        with_witness.witness_bytes = 2 * mebibyte;
        feed(CircuitAdded{circuit, with_witness, "circuit.zkey", std::nullopt});
        report(synth, MatricesBuilt{circuit});
        join_and_load(gpu, "GPU-a");
        submit(1);
        EXPECT_EQ(scheduler_->load().used_bytes, 3 * mebibyte);
        synthesise();
        prove(gpu, false);
        report(synth, NoCauseFound{order<Diagnose>(synth).task});
        synthesise();
        if (mebibytes == 6) {
            // The device has a second try, in case its fault has passed.
            EXPECT_FALSE(prove(gpu, false).on_cpu);
            synthesise();
            EXPECT_THAT(failure().message, ::testing::HasSubstr("needs 5.00 MiB that the memory budget lacks"));
        } else {
            EXPECT_TRUE(order<Prove>(gpu).on_cpu);
            EXPECT_EQ(scheduler_->load().used_bytes, 7 * mebibyte);
        }
    }
}

}  // namespace
}  // namespace millrace::scheduler
