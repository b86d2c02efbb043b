// Partitions whose witnesses share a pass over a key's streamed bases.
#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

class JointPasses : public Rig {
protected:
    /// The rig's partitions take 100 bytes.
    void start_streaming(std::uint64_t joint_bytes = 100) {
        join(synth);
        feed(CircuitAdded{circuit, needs, "circuit.params", std::nullopt});
        report(synth, MatricesBuilt{order<BuildMatrices>(synth).circuit});
        join_streaming(gpu, "GPU-a", joint_bytes);
    }

    void join_streaming(WorkerId worker, const std::string& device, std::uint64_t joint_bytes = 100) {
        join(worker, device, 3);
        report(worker, KeyLoaded{order<LoadKey>(worker).circuit, 10, joint_bytes});
    }
};

TEST_F(JointPasses, AJobOfTenPartitionsTakesOnePassAndAWorkerStillHoldsOnlyThree) {
    start_streaming();
    submit(1, Priority::normal, 10);
    for (int filled = 0; filled < 10; ++filled) {
        EXPECT_FALSE(find_order<Prove>(gpu));
        synthesise();
    }
    EXPECT_EQ(scheduler_->worker_status(gpu, now_).partitions, 3U);
    submit(2, Priority::critical);
    synthesise();
    EXPECT_EQ(prove(gpu).upcoming.size(), 9U);
    for (int next = 1; next < 11; ++next) {
        const Prove given = prove(gpu);
        EXPECT_TRUE(given.upcoming.empty());
        EXPECT_EQ(given.task.job, next == 3 ? 2U : 1U);
    }
    EXPECT_EQ(leased(), 0U);
}

TEST_F(JointPasses, AnIdleDeviceWaitsOnlyASecondForSlowCompanions) {
    start_streaming();
    submit(1, Priority::normal, 10);
    synthesise();
    synthesise();
    now_ += std::chrono::seconds(1);
    feed(Tick{});
    EXPECT_EQ(prove(gpu).upcoming.size(), 1U);
}

TEST_F(JointPasses, ABusyDeviceWaitsOnlyTenSeconds) {
    start_streaming();
    submit(1, Priority::normal, 2);
    synthesise();
    synthesise();
    order<Prove>(gpu);
    order<Prove>(gpu);
    submit(2, Priority::normal, 2);
    synthesise();
    now_ += std::chrono::seconds(9);
    feed(Tick{});
    EXPECT_FALSE(find_order<Prove>(gpu));
    now_ += std::chrono::seconds(1);
    feed(Tick{});
    EXPECT_EQ(order<Prove>(gpu).task.job, 2U);
}

TEST_F(JointPasses, APartitionDoesNotWaitForOnesOfALowerPriority) {
    start_streaming();
    submit(1, Priority::high);
    submit(2, Priority::low, 5);
    synthesise();
    EXPECT_EQ(order<Prove>(gpu).task.job, 1U);
}

TEST_F(JointPasses, ADensePartitionALonePartitionAndCriticalWorkWaitForNone) {
    start_streaming(99);
    submit(1, Priority::normal, 2);
    for (int partition = 0; partition < 2; ++partition) {
        synthesise();
        EXPECT_TRUE(prove(gpu).upcoming.empty());
    }
    feed(WorkerExited{gpu});
    join_streaming(other_gpu, "GPU-b");
    submit(2);
    synthesise();
    EXPECT_TRUE(prove(other_gpu).upcoming.empty());
    submit(3, Priority::critical, 2);
    synthesise();
    EXPECT_TRUE(prove(other_gpu).upcoming.empty());
}

TEST_F(JointPasses, TwoDevicesTakeHalfOfAJobEach) {
    start_streaming();
    join_streaming(other_gpu, "GPU-b");
    submit(1, Priority::normal, 10);
    for (int filled = 0; filled < 10; ++filled) synthesise();
    EXPECT_EQ(order<Prove>(gpu).upcoming.size(), 4U);
    // The second device is idle, so it starts at once on a partition that the first is summing.
    EXPECT_EQ(order<Prove>(other_gpu).upcoming.size(), 5U);
}

}  // namespace
}  // namespace millrace::scheduler
