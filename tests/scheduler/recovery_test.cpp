#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::HasSubstr;
using Recovery = Rig;
class Diagnosis : public Rig {
protected:
    /// `gpu` gives the invalid proof 5 for job 1, which is then synthesised again.
    void fail_once_with_no_cause() {
        submit(1);
        synthesise();
        prove(gpu, false, 5);
        report(synth, NoCauseFound{order<Diagnose>(synth).task});
        synthesise();
    }
};

TEST_F(Recovery, RetriesADeadWorkersPartitionWithTheSameBlinding) {
    start();
    submit(7);
    synthesise();
    const auto first = order<Prove>(gpu);
    feed(WorkerExited{gpu});
    EXPECT_EQ(leased(), 0U);
    join_and_load(other_gpu, "GPU-a");
    synthesise();
    const Prove second = prove(other_gpu);
    EXPECT_GT(second.task.attempt, first.task.attempt);
    EXPECT_EQ(second.blinding.r, first.blinding.r);
    EXPECT_EQ(second.blinding.s, first.blinding.s);
    result();
    EXPECT_EQ(device().recent_faults, 0U);
}

TEST_F(Recovery, KeepsAFaultedWorkersSegmentsUntilItExits) {
    start();
    submit(1);
    synthesise(2);
    const auto held = order<Prove>(gpu).segments;
    report(gpu, DeviceFailed{"GPU-a", 1, "an illegal address"});
    order<Exit>(gpu);
    for (const SegmentId id : lease().segments) EXPECT_THAT(held, ::testing::Not(::testing::Contains(id)));
    EXPECT_EQ(leased(), 2 + needs.segments);
    feed(WorkerExited{gpu});
    EXPECT_EQ(leased(), needs.segments);
}

TEST_F(Recovery, KeepsAFailedJobsSegmentsUntilTheirWriterIsDone) {
    start();
    join(9);
    submit(1, Priority::normal, 2);
    const Lease writing = lease(synth);
    report(9, TaskFailed{order<Synthesise>(9).task, {Fault::input, "a bad witness"}});
    EXPECT_EQ(failure().message, "a bad witness");
    EXPECT_EQ(leased(), needs.segments);
    report(synth, Filled{writing.task, 1, 100});
    EXPECT_EQ(leased(), 0U);
    EXPECT_FALSE(find_order<Prove>(gpu));
}

TEST_F(Recovery, RetriesOnAnotherDeviceEvenIfThatOneIsBusy) {
    start();
    join_and_load(other_gpu, "GPU-b");
    submit(1);
    submit(2);
    synthesise();
    synthesise();
    order<Prove>(gpu);
    report(gpu, DeviceFailed{"GPU-a", 1, "an illegal address"});
    feed(WorkerExited{gpu});
    join_and_load(9, "GPU-a");
    synthesise();
    EXPECT_FALSE(find_order<Prove>(9));
    prove(other_gpu);
    EXPECT_EQ(prove(other_gpu).task.job, 1U);
}

TEST_F(Recovery, LetsAJobThatKillsWorkersFailAlone) {
    start("GPU-a", 2);
    submit(1);
    submit(2);
    WorkerId worker = gpu;
    const auto die_of_job_1 = [&] {
        EXPECT_EQ(order<Prove>(worker).task.job, 1U);
        feed(WorkerExited{worker});
        join_and_load(worker += 10, "GPU-a", 2);
    };
    for (const bool beside_job_2 : {true, true, false}) {
        synthesise();
        synthesise();
        EXPECT_EQ(scheduler_->worker_status(worker, now_).partitions, beside_job_2 ? 2U : 1U);
        die_of_job_1();
    }
    EXPECT_EQ(prove(worker).task.job, 2U);
    result();
    for (unsigned death = 3; death < max_losses; ++death) {
        synthesise();
        die_of_job_1();
    }
    EXPECT_THAT(failure().message, HasSubstr("gave up on witness.wtns after 5 attempts"));
}

TEST_F(Recovery, QuarantinesADeviceThatFailsOnSeveralJobsAndLaterTriesItAgain) {
    start();
    WorkerId worker = gpu;
    for (const JobId job : {1, 1, 1, 2, 3}) {
        EXPECT_FALSE(device().quarantined);
        report(worker, DeviceFailed{"GPU-a", job, "an illegal address"});
        feed(WorkerExited{worker});
        join(worker += 10, "GPU-a");
    }
    EXPECT_EQ(scheduler_->worker_status(worker, now_).state, "quarantined");
    submit(4);
    EXPECT_THAT(failure().message, HasSubstr("quarantined"));

    now_ += DeviceHealth::period;
    submit(5);
    report(worker, KeyLoaded{order<LoadKey>(worker).circuit});
    synthesise();
    prove(worker);
    EXPECT_EQ(result().device, "GPU-a");
}

TEST(DeviceHealth, DoesNotCountOnACpuThatNoWorkerDrives) {
    DeviceHealth health;
    health.add("GPU-a");
    health.record_fault("cpu", 1, "a wrong second opinion", {});
    for (const JobId job : {1, 2, 3}) health.record_fault("GPU-a", job, "an illegal address", {});
    EXPECT_TRUE(health.outage({}));
}

TEST_F(Diagnosis, ReportsTheCauseThatItFindsWithoutProvingAgain) {
    start();
    submit(1);
    synthesise();
    prove(gpu, false);
    report(synth, TaskFailed{order<Diagnose>(synth).task, {Fault::job, "constraint 3 fails"}});
    EXPECT_EQ(failure().message, "constraint 3 fails");
    EXPECT_EQ(device().recent_faults, 0U);
}

TEST_F(Diagnosis, BlamesTheWitnessIfTheCpuGivesTheSameInvalidProof) {
    start();
    submit(1);
    synthesise();
    EXPECT_FALSE(prove(gpu, false, 5).on_cpu);
    report(synth, NoCauseFound{order<Diagnose>(synth).task});
    synthesise();
    EXPECT_TRUE(prove(gpu, false, 5).on_cpu);
    EXPECT_THAT(failure().message, HasSubstr("witness.wtns does not satisfy"));
    EXPECT_EQ(device().recent_faults, 0U);
}

TEST_F(Diagnosis, BlamesTheDeviceIfAnotherGivesAValidProof) {
    start();
    join_and_load(other_gpu, "GPU-b");
    fail_once_with_no_cause();
    EXPECT_FALSE(prove(other_gpu, true, 6).on_cpu);
    EXPECT_EQ(result().proofs.at(0).bytes.at(0), 6);
    EXPECT_EQ(device(0).recent_faults, 1U);
    EXPECT_EQ(device(1).recent_faults, 0U);
}

TEST_F(Diagnosis, EndsTheWorkerOfAWrongProofAndRetriesItsOtherPartitions) {
    start("GPU-a", 2);
    fail_once_with_no_cause();
    submit(2);
    const TaskId bystander = synthesise();
    EXPECT_FALSE(find_order<Exit>(gpu));
    EXPECT_TRUE(prove(gpu, true, 6).on_cpu);
    EXPECT_EQ(result().partitions.at(0).device, cpu_device);
    EXPECT_TRUE(find_order<Exit>(gpu));
    EXPECT_EQ(order<Synthesise>(synth).task, (TaskId{2, 0, bystander.attempt + 1}));
}

TEST_F(Diagnosis, AsksTheCpuWhenTwoGpusAgreeOnAnInvalidProof) {
    start();
    join_and_load(other_gpu, "GPU-b");
    fail_once_with_no_cause();
    prove(other_gpu, false, 5);
    synthesise();
    EXPECT_TRUE(prove(gpu, true, 6).on_cpu);
    EXPECT_EQ(result().proofs.at(0).bytes.at(0), 6);
    EXPECT_EQ(device(0).recent_faults + device(1).recent_faults, 2U);
}

TEST_F(Diagnosis, LetsAThirdAttemptDecideBetweenTwoInvalidProofs) {
    start();
    join_and_load(other_gpu, "GPU-b");
    fail_once_with_no_cause();
    prove(other_gpu, false, 6);
    synthesise();
    EXPECT_TRUE(prove(gpu, false, 5).on_cpu);
    EXPECT_THAT(failure().message, HasSubstr("does not satisfy"));
    EXPECT_EQ(device(0).recent_faults, 0U);
    EXPECT_EQ(device(1).recent_faults, 1U);
}

}  // namespace
}  // namespace millrace::scheduler
