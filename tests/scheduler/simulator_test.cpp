#include "tests/scheduler/simulator.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace millrace::scheduler {
namespace {

/// MILLRACE_SIMULATOR_SEEDS asks for a longer run.
Simulator::Tally simulate(bool faults) {
    const char* wanted = std::getenv("MILLRACE_SIMULATOR_SEEDS");
    const std::uint64_t seeds = wanted != nullptr ? std::stoull(wanted) : 300;
    Simulator::Tally total;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        try {
            const Simulator::Tally tally = Simulator(seed, faults).run();
            total.proved += tally.proved;
            total.failed += tally.failed;
            total.deaths += tally.deaths;
            total.restarts += tally.restarts;
            total.merged += tally.merged;
            total.produced += tally.produced;
            total.destroyed_segments += tally.destroyed_segments;
            total.shortages += tally.shortages;
            total.flaky += tally.flaky;
            total.evictions += tally.evictions;
        } catch (const std::logic_error& error) {
            ADD_FAILURE() << "seed " << seed << " breaks the rule that " << error.what();
        }
    }
    return total;
}

TEST(Simulator, KeepsEveryRuleUnderTightBudgetsAndRepeatedMessages) {
    const Simulator::Tally total = simulate(false);
    EXPECT_GT(total.proved, 2 * total.failed);
    EXPECT_GT(total.destroyed_segments, 0U);
}

TEST(Simulator, FailsNoGoodJobThroughDeathsShortagesFlakyWitnessesAndRestarts) {
    const Simulator::Tally total = simulate(true);
    EXPECT_GT(total.proved, total.failed);
    EXPECT_GT(total.produced, total.proved / 10);
    EXPECT_GT(total.restarts, 0U);
    EXPECT_GT(total.merged, total.proved / 20);
    EXPECT_GT(total.deaths, total.proved / 20);
    EXPECT_GT(total.shortages, total.proved / 20);
    EXPECT_GT(total.flaky, total.proved / 50);
    EXPECT_GT(total.evictions, total.proved / 50);
}

}  // namespace
}  // namespace millrace::scheduler
