// The budget and the pacer on their own, over a state that the test writes.
#include <gmock/gmock.h>

#include "common/base/units.hpp"
#include "coordinator/scheduler/budget.hpp"
#include "coordinator/scheduler/pacer.hpp"

namespace millrace::scheduler {
namespace {

class SchedulerParts : public ::testing::Test {
protected:
    SchedulerParts() {
        circuit_ = {.definition = {1, {.matrices_bytes = 2 * mebibyte, .key_bytes = 4 * mebibyte, .segments = 3}},
                    .matrices = Circuit::Matrices::built,
                    .residence = Circuit::Residence::admitted};
        state_.jobs[1] = {.circuit = 1, .partitions = {{}}};
    }

    State state_{{.budget_bytes = 10 * mebibyte, .segment_bytes = mebibyte}};
    Circuit& circuit_ = state_.circuits[1];
    Worker& gpu_ = state_.workers[1] = {Role::gpu, Worker::State::serving, Ready{"GPU-a", "a model", 1}};
    Budget budget_{state_};
    Pacer pacer_{state_};
};

TEST_F(SchedulerParts, TheBudgetLeasesWhatCircuitsLeaveAndTakesBackOnlyFreeSegments) {
    const auto lease = budget_.try_lease({.job = 1}, any_node, 8).value();
    EXPECT_FALSE(budget_.try_lease({.job = 1}, any_node, 1));
    EXPECT_FALSE(budget_.try_reserve(mebibyte));
    budget_.pool().release(lease);
    EXPECT_TRUE(budget_.try_reserve(5 * mebibyte));
    EXPECT_EQ(budget_.pool().size(), 3U);
}

TEST_F(SchedulerParts, CheckingCommitmentsCountsInAGpusWorkerThoughItsKeyDoesNot) {
    budget_.note_prover("GPU-a");
    circuit_.definition.needs.checking_bytes = 5 * mebibyte;
    EXPECT_FALSE(budget_.check_fit_alone(circuit_));
    gpu_.holdings[1] = {Holding::State::resident};
    EXPECT_EQ(budget_.reserved_bytes(), 7 * mebibyte);
    ++circuit_.definition.needs.checking_bytes;
    EXPECT_THAT(budget_.check_fit_alone(circuit_).value().message, ::testing::HasSubstr("for checking commitments"));
}

TEST_F(SchedulerParts, ThePacerChargesADeviceOnlyTheTimeSinceItsLastProof) {
    const Task overlapping{.circuit = 1, .started = state_.now};
    for (int proofs = 0; proofs < 3; ++proofs) {
        state_.now += std::chrono::milliseconds(100);
        pacer_.measure_proof(gpu_, overlapping, {});
    }
    EXPECT_DOUBLE_EQ(pacer_.device_ms(1, any_node), 100);
    pacer_.forget(1);
    EXPECT_EQ(pacer_.device_ms(1, any_node), 0);
}

}  // namespace
}  // namespace millrace::scheduler
