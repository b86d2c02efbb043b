#include <gtest/gtest.h>

#include "gpu_worker/derivation/key_trial.hpp"

namespace millrace::testing {
namespace {

using Stage = KeyTrial::Stage;

void prove(KeyTrial& trial, int times, const KeyTrial::Sample& sample) {
    for (int i = 0; i < times; ++i) trial.record(sample);
}

/// The ordinary key took 100 ms.
KeyTrial on_trial() {
    KeyTrial trial(1 << 20);
    prove(trial, 4, {.ms = 100});
    trial.offer(false);
    return trial;
}

TEST(KeyTrial, WantsADerivedKeyOnlyOnceItWouldHaveRepaid) {
    KeyTrial bits(1 << 20), mixed(1 << 20), dense(1 << 20), small(1 << 13);
    prove(bits, 1499, {});
    EXPECT_EQ(bits.stage(), Stage::ordinary);
    prove(bits, 1, {});
    EXPECT_EQ(bits.stage(), Stage::wanted);
    prove(mixed, 2999, {.wide_share = 0.25});
    EXPECT_EQ(mixed.stage(), Stage::ordinary);
    prove(mixed, 1, {.wide_share = 0.25});
    EXPECT_EQ(mixed.stage(), Stage::wanted);
    prove(dense, 100'000, {.wide_share = 0.8});
    dense.request();
    EXPECT_EQ(dense.stage(), Stage::ordinary);
    prove(small, 100'000, {});
    EXPECT_EQ(small.stage(), Stage::ordinary);
    small.request();
    EXPECT_EQ(small.stage(), Stage::wanted);
}

TEST(KeyTrial, TriesADerivedKeyOnlyOnceTheOrdinaryOneHasBeenTimed) {
    KeyTrial trial(1 << 20);
    trial.offer(false);
    prove(trial, 3, {.ms = 100});
    prove(trial, 10, {.ms = 100, .is_settled = false});
    EXPECT_FALSE(trial.uses_derived());
    prove(trial, 1, {.ms = 100});
    EXPECT_TRUE(trial.uses_derived());
}

TEST(KeyTrial, KeepsAFasterKeyDespiteAColdStartAndOneSlowProof) {
    KeyTrial trial = on_trial();
    for (const double ms : {500, 50, 400, 40}) trial.record({.is_derived = true, .ms = ms});
    EXPECT_EQ(trial.stage(), Stage::chosen);
    EXPECT_EQ(trial.speed_up(), 2);
}

TEST(KeyTrial, GoesBackFromAKeyThatIsNoFasterUntilAnOperatorAsksAgain) {
    KeyTrial trial = on_trial();
    prove(trial, 4, {.is_derived = true, .ms = 99});
    trial.offer(true);
    EXPECT_FALSE(trial.uses_derived());
    trial.request();
    trial.offer(false);
    EXPECT_EQ(trial.stage(), Stage::on_trial);
}

TEST(KeyTrial, EndsOnAWorkerThatNeverHasTimeForTables) {
    KeyTrial trial = on_trial();
    prove(trial, 103, {.is_derived = true, .ms = 120, .is_settled = false});
    EXPECT_EQ(trial.stage(), Stage::rejected);
}

TEST(KeyTrial, UsesAKeyThatHasWonBeforeAtOnce) {
    KeyTrial trial(1 << 20);
    trial.offer(true);
    EXPECT_EQ(trial.stage(), Stage::chosen);
    trial.withdraw();
    EXPECT_EQ(trial.stage(), Stage::ordinary);
}

}  // namespace
}  // namespace millrace::testing
