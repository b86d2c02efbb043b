#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Scheduling = Rig;
using MemoryBudget = Rig;

TEST_F(Scheduling, LeasesLateForTheWorstCaseAndTakesBackTheSurplus) {
    start();
    submit(1);
    EXPECT_EQ(leased(), 0U);
    const Lease granted = lease();
    EXPECT_EQ(leased(), needs.segments);

    report(synth, Filled{granted.task, 1, 100});
    EXPECT_EQ(leased(), 1U);
    const auto proving = order<Prove>(gpu);
    EXPECT_EQ(proving.segments, std::vector{granted.segments.front()});

    report(gpu, Released{proving.task});
    EXPECT_EQ(leased(), 0U);
    report(gpu, Proved{proving.task, true, {}, {}});
    EXPECT_EQ(result().uploaded_bytes, 100U);
}

TEST_F(Scheduling, SynthesisesWhileTheKeyLoads) {
    join(synth);
    join(gpu, "GPU-a");
    feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
    submit(1);
    order<LoadKey>(gpu);
    report(synth, MatricesBuilt{circuit});
    synthesise();
    EXPECT_FALSE(find_order<Prove>(gpu));
    report(gpu, KeyLoaded{circuit});
    EXPECT_TRUE(find_order<Prove>(gpu));
}

TEST_F(Scheduling, BuildsMatricesOnceAndLoadsAKeyOnceForEachWorker) {
    start();
    join(9);
    join_and_load(other_gpu, "GPU-b");
    submit(1);
    synthesise();
    prove(gpu);
    EXPECT_FALSE(find_order<BuildMatrices>(9) || find_order<BuildMatrices>(synth));
    EXPECT_FALSE(find_order<LoadKey>(gpu) || find_order<LoadKey>(other_gpu));
}

TEST_F(Scheduling, TakesHigherPrioritiesFirstAndThenOlderJobs) {
    start();
    submit(1, Priority::low);  // Starts at once.
    submit(2, Priority::low);
    submit(3, Priority::normal);
    submit(4, Priority::critical);
    submit(5, Priority::high);
    submit(6, Priority::critical);
    std::vector<JobId> proved;
    while (proved.size() < 6) {
        synthesise();
        proved.push_back(prove(gpu).task.job);
    }
    EXPECT_EQ(proved, (std::vector<JobId>{1, 4, 6, 5, 3, 2}));
}

TEST_F(Scheduling, SynthesisesOnlyAsFarAheadAsTheDevicesCanTake) {
    start();
    submit(1, Priority::normal, 10);
    synthesise();
    synthesise();
    EXPECT_FALSE(find_order<Synthesise>(synth));
    submit(2, Priority::critical);
    EXPECT_EQ(synthesise().job, 2U);
    prove(gpu);
    EXPECT_EQ(prove(gpu).task.job, 2U);
}

TEST_F(Scheduling, SpreadsAJobOverWorkersAndKeepsItsProofsInOrder) {
    start();
    join_and_load(other_gpu, "GPU-b");
    submit(1, Priority::normal, 2);
    synthesise();
    synthesise();
    prove(other_gpu, true, 22);
    EXPECT_FALSE(find_command<JobEnded>());
    prove(gpu, true, 11);
    const JobResult proved = result();
    EXPECT_EQ(proved.proofs.at(0).bytes.at(0), 11);
    EXPECT_EQ(proved.proofs.at(1).bytes.at(0), 22);
}

TEST_F(Scheduling, DropsARemovedCircuitOnlyAfterItsLastJob) {
    start();
    submit(1);
    feed(CircuitRemoved{circuit});
    synthesise();
    EXPECT_FALSE(find_command<CircuitDropped>());
    prove(gpu);
    result();
    EXPECT_TRUE(find_command<CircuitDropped>());
}

TEST_F(Scheduling, FailsACircuitOnlyWhenEveryWorkerRefusesItsKey) {
    join(gpu, "GPU-a");
    join(other_gpu, "GPU-b");
    feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
    submit(1);
    report(gpu, CircuitRefused{circuit, {Fault::memory, "no room"}});
    EXPECT_FALSE(find_command<CircuitFailed>());
    report(other_gpu, CircuitRefused{circuit, {Fault::memory, "no room"}});
    EXPECT_EQ(command<CircuitFailed>().failure.message, "no room");
    EXPECT_EQ(failure().fault, Fault::memory);
}

TEST_F(MemoryBudget, RefusesWhatCanNeverFitAndGivesTheNumbers) {
    set_budget(8);
    join(gpu, "cpu");
    feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
    EXPECT_THAT(command<CircuitFailed>().failure.message,
                AllOf(HasSubstr("circuit.zkey needs at least 9.00 MiB"), HasSubstr("4.00 MiB of key"),
                      HasSubstr("3.00 MiB for one partition"), HasSubstr("budget is 8.00 MiB")));
    EXPECT_FALSE(find_order<LoadKey>(gpu));
}

TEST_F(MemoryBudget, DoesNotCountAKeyThatLivesOnAGpu) {
    set_budget(4);
    start("GPU-a");
    EXPECT_EQ(scheduler_->load().used_bytes, needs.matrices_bytes);
}

TEST_F(MemoryBudget, LendsHalfOfWhatIsSpareToCpuWorkersAndTakesItBackAsItIsNeeded) {
    scheduler_.emplace(Settings{10 * mebibyte, mebibyte, true, true});
    join(other_gpu, "GPU-a");
    join(gpu, "cpu");
    EXPECT_EQ(order<LendMemory>(gpu).bytes, 5 * mebibyte);
    feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
    EXPECT_EQ(order<LendMemory>(gpu).bytes, 5 * mebibyte / 2);
    EXPECT_FALSE(find_order<LendMemory>(other_gpu));
}

TEST_F(MemoryBudget, LendsNothingUnlessAskedTo) {
    start("cpu");
    EXPECT_FALSE(find_order<LendMemory>(gpu));
}

TEST_F(MemoryBudget, HoldsBackASynthesisUntilThereIsRoomForItsLease) {
    set_budget(9);
    start("cpu");
    submit(1, Priority::normal, 2);
    const TaskId first = synthesise();
    EXPECT_FALSE(find_order<Synthesise>(synth));
    report(gpu, Released{first});
    EXPECT_EQ(lease().segments.size(), needs.segments);
}

TEST_F(MemoryBudget, GivesUpFilledPartitionsToMakeRoomForTheKeyThatTheyAwait) {
    set_budget(9);
    start("cpu");
    feed(WorkerExited{gpu});
    join(9);
    submit(1, Priority::normal, 2);
    const Lease first = lease(synth), second = lease(9);
    report(synth, Filled{first.task, 3, 100});
    report(9, Filled{second.task, 3, 100});
    join_and_load(other_gpu, "cpu");
    EXPECT_EQ(command<DestroySegments>().segments.size(), 3U);
    EXPECT_EQ(scheduler_->load().used_bytes, 9 * mebibyte);
    prove(other_gpu);
    synthesise();
    prove(other_gpu);
    EXPECT_EQ(result().proofs.size(), 2U);
}

}  // namespace
}  // namespace millrace::scheduler
