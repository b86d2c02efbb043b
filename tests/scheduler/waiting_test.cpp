// What is wrong only for the moment fails no job.
#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::HasSubstr;

class Waiting : public Rig {
protected:
    static constexpr CircuitId rival = 2;

    /// The budget holds only one circuit on the CPU.
    Waiting() {
        scheduler_.emplace(Settings{.budget_bytes = 12 * mebibyte, .segment_bytes = mebibyte, .waits_for_host = true});
    }

    void add(CircuitId id, bool is_restored) {
        feed(CircuitAdded{
            .circuit = id, .needs = needs, .key_name = fmt::format("{}.zkey", id), .is_restored = is_restored});
    }
    void submit_to_rival(JobId job) { feed(JobSubmitted{job, rival, 0, Priority::normal, {{"witness.wtns"}}}); }
    void build_matrices() {
        while (const auto build = find_order<BuildMatrices>(synth)) report(synth, MatricesBuilt{build->circuit});
    }
    CircuitId load_key() {
        const CircuitId id = order<LoadKey>(gpu).circuit;
        report(gpu, KeyLoaded{id});
        return id;
    }
    [[nodiscard]] std::string cause() const { return scheduler_->waiting_for(now_); }
};

TEST_F(Waiting, AShortageDelaysAPartitionUntilTheNextTickHoweverOften) {
    start();
    submit(1);
    for (unsigned tries = 0; tries < 2 * max_losses; ++tries) {
        report(synth, TaskFailed{order<Synthesise>(synth).task, {Fault::shortage, "too many open files"}});
        ASSERT_FALSE(find_order<Synthesise>(synth));
        EXPECT_EQ(cause(), "too many open files");
        feed(Tick{});
    }
    synthesise();
    prove(gpu);
    EXPECT_EQ(result().proofs.size(), 1U);
    EXPECT_EQ(cause(), "");
}

TEST_F(Waiting, JobsOutlastAQuarantineOfEveryDeviceButANewCircuitIsRefused) {
    start();
    WorkerId worker = gpu;
    for (const JobId job : {1, 2, 3}) {
        report(worker, DeviceFailed{"GPU-a", job, "an illegal address"});
        feed(WorkerExited{worker});
        join(worker += 10, "GPU-a");
    }
    submit(4);
    EXPECT_THAT(cause(), HasSubstr("quarantined"));
    add(rival, false);
    EXPECT_EQ(command<CircuitFailed>().circuit, rival);
    feed(QuarantinesLifted{"GPU-b"});
    EXPECT_FALSE(find_order<LoadKey>(worker));
    feed(QuarantinesLifted{"GPU-a"});
    report(worker, KeyLoaded{order<LoadKey>(worker).circuit});
    synthesise();
    prove(worker);
    EXPECT_EQ(result().device, "GPU-a");
}

TEST_F(Waiting, AnIdleKeyMakesWayForANewCircuitAndReturnsForItsNextJob) {
    start("cpu");
    add(rival, false);
    EXPECT_EQ(command<CircuitEvicted>().circuit, circuit);
    build_matrices();
    EXPECT_EQ(load_key(), rival);
    submit(1);
    EXPECT_EQ(command<CircuitEvicted>().circuit, rival);
    build_matrices();
    EXPECT_EQ(load_key(), circuit);
    synthesise();
    prove(gpu);
    EXPECT_EQ(result().device, "cpu");
    EXPECT_FALSE(find_command<CircuitFailed>());
}

TEST_F(Waiting, AnIdleCircuitsMatricesMakeWayToo) {
    start("cpu");
    feed(CircuitAdded{rival, {.matrices_bytes = 9 * mebibyte, .key_bytes = mebibyte, .segments = 1}, "wide.zkey"});
    build_matrices();
    EXPECT_EQ(load_key(), rival);
    submit(1);
    EXPECT_TRUE(order<BuildMatrices>(synth).verify);
    EXPECT_EQ(load_key(), circuit);
    EXPECT_FALSE(find_command<CircuitFailed>());
}

TEST_F(Waiting, ACircuitThatIsNeverIdleGivesAnotherItsTurn) {
    start("cpu");
    submit(1, Priority::normal, 100);
    add(rival, false);
    synthesise();
    prove(gpu);
    EXPECT_FALSE(find_command<CircuitEvicted>());

    now_ += std::chrono::seconds(10);
    feed(Tick{});
    // What has been started is not wasted.
    synthesise();
    EXPECT_FALSE(find_order<Synthesise>(synth));
    prove(gpu);
    EXPECT_EQ(command<CircuitEvicted>().circuit, circuit);
    build_matrices();
    EXPECT_EQ(load_key(), rival);
    EXPECT_EQ(command<CircuitReady>().circuit, rival);
    EXPECT_EQ(order<LoadKey>(gpu).circuit, circuit);
}

TEST_F(Waiting, CriticalWorkDoesNotWaitForATurnToEnd) {
    start("cpu");
    add(rival, true);
    submit(1, Priority::normal, 100);
    synthesise();
    feed(JobSubmitted{2, rival, 0, Priority::critical, {{"witness.wtns"}}});
    synthesise();
    prove(gpu);
    prove(gpu);
    EXPECT_EQ(order<LoadKey>(gpu).circuit, rival);
}

TEST_F(Waiting, StoredJobsOutlastABudgetThatIsTooSmallForTheirCircuit) {
    feed(CircuitAdded{.circuit = circuit,
                      .needs = {.key_bytes = 20 * mebibyte, .segments = 1},
                      .key_name = "large.zkey",
                      .is_restored = true});
    submit(1);
    join(gpu, "cpu");
    EXPECT_THAT(command<CircuitFailed>().failure.message, HasSubstr("but the budget is 12"));
    EXPECT_THAT(cause(), HasSubstr("raise memory_budget"));
    EXPECT_TRUE(scheduler_->is_held_up(1));
    EXPECT_FALSE(find_command<JobEnded>());
}

TEST_F(Waiting, AShortageWhileACircuitLoadsIsWaitedOut) {
    join(synth);
    join(gpu, "GPU-a");
    add(circuit, true);
    submit(1);
    report(synth, CircuitRefused{order<BuildMatrices>(synth).circuit, {Fault::shortage, "too many open files"}});
    report(gpu, CircuitRefused{order<LoadKey>(gpu).circuit, {Fault::memory, "the device is full"}});
    EXPECT_EQ(cause(), "the device is full");
    EXPECT_FALSE(find_order<LoadKey>(gpu));
    feed(Tick{});
    build_matrices();
    load_key();
    synthesise();
    prove(gpu);
    EXPECT_EQ(result().proofs.size(), 1U);
}

TEST_F(Waiting, APartitionThatAlwaysMeetsAShortageDoesNotHoldUpTheRest) {
    start();
    for (const JobId job : {1, 2, 3}) submit(job);
    for (int tries = 0; tries < 2; ++tries) {
        report(synth, TaskFailed{order<Synthesise>(synth).task, {Fault::memory, "out of memory"}});
        feed(Tick{});
    }
    EXPECT_EQ(synthesise().job, 2U);
}

TEST_F(Waiting, ALargeInputCountsAgainstTheBudget) {
    start();
    join(9);
    submit(1);
    submit(2);
    report(synth, NeedsMemory{order<Synthesise>(synth).task, 7 * mebibyte});
    report(9, NeedsMemory{order<Synthesise>(9).task, 7 * mebibyte});
    const Synthesise first = order<Synthesise>(synth);
    EXPECT_EQ(first.input_memory_bytes, 7 * mebibyte);
    EXPECT_FALSE(find_order<Synthesise>(9));

    report(synth, NeedsMemory{first.task, 9 * mebibyte});
    const Failure refusal = failure();
    EXPECT_THAT(refusal.message, HasSubstr("its large input"));
    EXPECT_EQ(owner_of(refusal), Owner::host);
}

TEST_F(Waiting, AProducerNeverCountsAgainstADeviceNorSharesItsSegments) {
    start("cpu");
    feed(JobSubmitted{.job = 1, .circuit = circuit, .partitions = {{"its partition"}}, .origin = JobOrigin::producer});
    feed(LeaseWanted{{1, 0, 0}, 1});
    const SegmentId written = command<GrantLease>().lease.segments.at(0);
    feed(Committed{{1, 0, 0}, 1, 100});
    prove(gpu, false, 5);
    prove(gpu, true, 6);
    result();
    EXPECT_EQ(device().recent_faults, 0U);
    EXPECT_FALSE(find_order<Exit>(gpu));

    submit(2);
    EXPECT_THAT(lease().segments, ::testing::Not(::testing::Contains(written)));
}

TEST_F(Waiting, AfterARestartEachCircuitsJobsGetTheKeyInTurn) {
    add(circuit, true);
    add(rival, true);
    submit_to_rival(1);
    submit(2);
    join(gpu, "cpu");
    join(synth);
    build_matrices();
    EXPECT_THAT(cause(), HasSubstr("2.zkey waits for its turn"));
    for (const JobId job : {2, 1}) {
        build_matrices();
        load_key();
        synthesise();
        EXPECT_EQ(prove(gpu).task.job, job);
        EXPECT_EQ(result().device, "cpu");
    }
    EXPECT_FALSE(find_command<CircuitFailed>());
}

TEST_F(Waiting, ARestoredCircuitThatNobodyNeedsIsEvictedIfItDoesNotFit) {
    start("cpu");
    add(rival, true);
    EXPECT_EQ(command<CircuitEvicted>().circuit, rival);
    EXPECT_FALSE(find_command<CircuitFailed>());
}

}  // namespace
}  // namespace millrace::scheduler
