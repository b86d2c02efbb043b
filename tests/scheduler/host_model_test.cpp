#include "bench/simulator/host_model.hpp"

#include <gtest/gtest.h>

namespace millrace::simulator {
namespace {

Outcome with_fixed_slots(unsigned slots) { return simulate({.slots = slots, .ramp_up_s = 300, .measured_s = 1200}); }

TEST(HostModel, TakesThirtySecondsForASynthesisThatRunsAlone) {
    EXPECT_NEAR(with_fixed_slots(1).mean_synthesis_s, 30, 1);
}

TEST(HostModel, KeepsTheDeviceNineTenthsBusyWithTenFixedSlots) { EXPECT_NEAR(with_fixed_slots(10).busy, 0.9, 0.015); }

TEST(HostModel, TakesAsLongAsCuzkDidWithThirtyFixedSlots) { EXPECT_NEAR(with_fixed_slots(30).mean_synthesis_s, 66, 3); }

}  // namespace
}  // namespace millrace::simulator
