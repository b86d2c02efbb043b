// What is wrong only for the moment fails no job.
#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::HasSubstr;

class Waiting : public Rig {
protected:
    static constexpr CircuitId rival = 2;

    /// The budget holds both circuits' matrices and a partition, but only one key on the CPU.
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
    EXPECT_EQ(load_key(), circuit);
    synthesise();
    prove(gpu);
    EXPECT_EQ(result().device, "cpu");
    EXPECT_FALSE(find_command<CircuitFailed>());
}

TEST_F(Waiting, ACircuitIsRefusedIfItsMatricesWouldKeepAnEvictedKeyOut) {
    start("cpu");
    feed(KeyWanted{circuit, false});
    feed(CircuitAdded{rival, {.matrices_bytes = 4 * mebibyte, .key_bytes = mebibyte, .segments = 1}, "small.zkey"});
    EXPECT_THAT(command<CircuitFailed>().failure.message,
                HasSubstr("beside small.zkey, circuit.zkey would no longer fit"));
    submit(1);
    EXPECT_EQ(load_key(), circuit);
}

TEST_F(Waiting, AfterARestartEachCircuitsJobsGetTheKeyInTurn) {
    add(circuit, true);
    add(rival, true);
    submit_to_rival(1);
    submit(2);
    join(gpu, "cpu");
    join(synth);
    build_matrices();
    EXPECT_THAT(cause(), HasSubstr("2.zkey fits in the memory budget only once"));
    for (const JobId job : {2, 1}) {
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
