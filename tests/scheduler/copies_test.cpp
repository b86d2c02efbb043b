#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// Two workers are loading the key. Of the 20 MiB, matrices take one and a partition three.
class Copies : public Rig {
protected:
    static constexpr CopyId copy{circuit, 4, 0, 10 * mebibyte};

    void SetUp() override {
        set_budget(20);
        join(synth);
        feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
        report(synth, MatricesBuilt{circuit});
        join(gpu, "GPU-a", 3);
        join(other_gpu, "GPU-b");
    }

    void fill(WorkerId worker, const CopyId& id) {
        report(worker, WantCopy{id});
        ASSERT_TRUE(order<OpenCopy>(worker).fill);
        report(worker, CopyFilled{id});
    }

    /// Leaves `gpu` with three partitions of three segments each.
    void keep_busy() {
        report(gpu, KeyLoaded{circuit});
        submit(1, Priority::normal, 3);
        for (int partition = 0; partition < 3; ++partition) synthesise(3);
        ASSERT_EQ(leased(), 9U);
    }

    [[nodiscard]] std::uint64_t used_mib() const { return scheduler_->load().used_bytes / mebibyte; }
};

TEST_F(Copies, TheFirstToAskFillsItWhileOthersWaitAndItCountsOnce) {
    report(gpu, WantCopy{copy});
    report(other_gpu, WantCopy{copy});
    report(gpu, WantCopy{copy});
    report(other_gpu, CopyFilled{copy});
    EXPECT_TRUE(order<OpenCopy>(gpu).fill);
    EXPECT_FALSE(find_order<OpenCopy>(other_gpu));
    report(gpu, CopyFilled{copy});
    EXPECT_FALSE(order<OpenCopy>(other_gpu).fill);
    EXPECT_FALSE(find_order<OpenCopy>(gpu));
    EXPECT_EQ(used_mib(), 11U);
}

TEST_F(Copies, EachNodeHasItsOwn) {
    fill(gpu, {circuit, 4, 0, 5 * mebibyte});
    fill(other_gpu, {circuit, 4, 1, 5 * mebibyte});
    EXPECT_EQ(used_mib(), 11U);
}

TEST_F(Copies, OneWhoseFillerDiesOrGivesUpIsMadeAnew) {
    report(gpu, WantCopy{copy});
    report(other_gpu, WantCopy{copy});
    feed(WorkerExited{gpu});
    EXPECT_EQ(command<DestroyCopy>().copy, copy);
    EXPECT_TRUE(order<OpenCopy>(other_gpu).fill);
    EXPECT_EQ(used_mib(), 11U);
    report(other_gpu, CopyReleased{copy});
    EXPECT_EQ(command<DestroyCopy>().copy, copy);
    EXPECT_EQ(used_mib(), 1U);
}

TEST_F(Copies, AFullOneOutlivesItsWorkersButNotItsCircuit) {
    fill(gpu, copy);
    feed(WorkerExited{gpu});
    report(other_gpu, WantCopy{copy});
    EXPECT_FALSE(order<OpenCopy>(other_gpu).fill);
    report(other_gpu, KeyLoaded{circuit});
    EXPECT_FALSE(find_command<DestroyCopy>());
    feed(CircuitRemoved{circuit});
    EXPECT_EQ(command<DestroyCopy>().copy, copy);
    report(other_gpu, CopyReleased{copy});
    EXPECT_EQ(used_mib(), 0U);
}

/// A worker loads a key again by itself when it changes the key's form.
TEST_F(Copies, AWorkerThatAsksAsItsCircuitGoesIsAnswered) {
    report(gpu, KeyLoaded{circuit});
    report(other_gpu, KeyLoaded{circuit});
    report(gpu, WantCopy{copy});
    report(other_gpu, WantCopy{copy});
    feed(CircuitRemoved{circuit});
    EXPECT_EQ(order<RefuseCopy>(other_gpu).copy, copy);
    report(gpu, WantCopy{copy});
    EXPECT_EQ(order<RefuseCopy>(gpu).copy, copy);
}

TEST_F(Copies, OneThatCannotFitIsRefusedWithTheNumbersUntilAnotherIsLetGo) {
    constexpr CopyId second{circuit, 4, 1, 7 * mebibyte};
    fill(gpu, copy);
    report(other_gpu, WantCopy{second});
    const Failure refusal = order<RefuseCopy>(other_gpu).failure;
    EXPECT_EQ(refusal.fault, Fault::memory);
    EXPECT_THAT(refusal.message, AllOf(HasSubstr("circuit.zkey"), HasSubstr(format_bytes(7 * mebibyte)),
                                       HasSubstr(format_bytes(20 * mebibyte)), HasSubstr(format_bytes(14 * mebibyte))));
    report(gpu, CopyReleased{copy});
    fill(other_gpu, second);
    EXPECT_EQ(command<DestroyCopy>().copy, copy);
    EXPECT_EQ(used_mib(), 8U);
}

TEST_F(Copies, OneWaitsForTheLeasesOfAnotherWorkerToEnd) {
    keep_busy();
    report(other_gpu, WantCopy{{circuit, 4, 0, 12 * mebibyte}});
    EXPECT_FALSE(find_order<OpenCopy>(other_gpu));
    report(gpu, Released{order<Prove>(gpu).task});
    EXPECT_TRUE(order<OpenCopy>(other_gpu).fill);
    EXPECT_LE(used_mib(), 20U);
}

TEST_F(Copies, OneNeverWaitsForLeasesThatMayBeWaitingForIt) {
    keep_busy();
    report(gpu, WantCopy{{circuit, 4, 0, 12 * mebibyte}});
    EXPECT_TRUE(find_order<Exit>(gpu));
    EXPECT_FALSE(find_command<JobEnded>());
    EXPECT_EQ(device().recent_faults, 0U);
    feed(WorkerExited{gpu});
    EXPECT_EQ(leased(), 0U);
    EXPECT_EQ(order<Synthesise>(synth).task, (TaskId{1, 0, 1}));
}

}  // namespace
}  // namespace millrace::scheduler
