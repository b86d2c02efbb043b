#include <gtest/gtest.h>

#include "bench/simulator/host_model.hpp"
#include "coordinator/scheduler/synthesis_limit.hpp"

namespace millrace::simulator {
namespace {

using scheduler::SynthesisLimit;

class StandardHost : public ::testing::TestWithParam<std::size_t> {};

TEST_P(StandardHost, IsKeptFedOrNearlyAsBusyAsByTheBestFixedSetting) {
    auto [name, scenario] = standard_scenarios().at(GetParam());
    SCOPED_TRACE(name);
    const Outcome paced = simulate(scenario);
    EXPECT_LE(paced.peak_bytes, scenario.budget_bytes);
    if (paced.busy >= 0.98) return;
    const double best = best_fixed_setting(scenario).outcome.busy;
    EXPECT_LT(best, 0.98);
    EXPECT_GE(paced.busy, 0.97 * best);
}

INSTANTIATE_TEST_SUITE_P(Pacing, StandardHost, ::testing::Range<std::size_t>(0, standard_scenarios().size()));

TEST(Pacing, KeepsFastDevicesBusyWithNativeSynthesis) {
    unsigned hosts = 0;
    for (auto [name, scenario] : standard_scenarios()) {
        if (!name.starts_with("native")) continue;
        ++hosts;
        scenario.ramp_up_s = 30;
        scenario.measured_s = 300;
        EXPECT_GE(simulate(scenario).busy, 0.98) << name;
    }
    EXPECT_EQ(hosts, 3U);
}

TEST(Pacing, KeepsTheQueueShortAndThePoolStill) {
    const Outcome paced = simulate({});
    EXPECT_LT(paced.mean_waiting, 6);
    EXPECT_EQ(paced.destroyed_segments, 0U);
}

TEST(Pacing, BacksOffFromUsingEveryCoreWhenContentionSetsInLater) {
    Scenario scenario{.nodes = {{18, 40, 1}}, .kernels_s = 1, .ramp_up_s = 30'000, .measured_s = 20'000};
    const double best = best_fixed_setting(scenario).outcome.busy;
    scenario.contention_from_s = 3000;
    EXPECT_GT(simulate(scenario).busy, 0.97 * best);
}

TEST(Pacing, CrossesNodesOnlyForDevicesThatTheirOwnNodeCannotFeed) {
    EXPECT_EQ(simulate({.nodes = {{48, 200, 1}, {48, 200, 0}}}).crossed, 0);
    const Outcome helped = simulate({.nodes = {{6, 200, 1}, {48, 200, 0}}});
    EXPECT_GT(helped.crossed, 0.4);
    EXPECT_GT(helped.busy, 0.98);
}

TEST(Pacing, MakesCriticalWorkWaitOnlyForThePartitionsOnTheDevice) {
    // With every core, every slot or all of the memory taken by other work. The device holds three partitions.
    for (Scenario scenario : {Scenario{}, Scenario{.nodes = {{8, 200, 1}}}, Scenario{.slots = 14},
                              Scenario{.budget_bytes = 128 * gibibyte}}) {
        scenario.critical_every_s = 137;
        const Outcome outcome = simulate(scenario);
        EXPECT_GT(outcome.critical_jobs, 20U);
        EXPECT_LT(outcome.worst_critical_wait_s, 3 * 1.1 * scenario.kernels_s);
    }
}

/// Runs rounds with the limit always reached, where n syntheses at once take `ms(n)` each.
template <class Duration>
unsigned settle(SynthesisLimit& limit, Duration ms) {
    std::map<unsigned, unsigned> uses;
    for (unsigned count = 0; count < 8000; ++count) {
        const unsigned running = limit.value(96);
        limit.note_starved();
        limit.record_synthesis(1 + count % 2, running, (1 + 9 * (count % 2)) * ms(running), 96);
        if (count > 4000) ++uses[running];
    }
    return std::max_element(uses.begin(), uses.end(), [](auto left, auto right) { return left.second < right.second; })
        ->first;
}

TEST(SynthesisLimit, FollowsThePeakOfThroughputAsItMoves) {
    SynthesisLimit limit;
    for (const double peak : {8, 52, 16}) {
        EXPECT_EQ(settle(limit, [peak](double running) { return peak * peak + running * running; }), peak);
    }
    EXPECT_EQ(settle(limit, [](double) { return 1; }), 96U);
}

TEST(SynthesisLimit, FallsBelowWhatRunsWhenUploadsHoldUpAFedDevice) {
    for (const bool stalled : {false, true}) {
        SynthesisLimit limit;
        std::optional<SynthesisLimit::Reason> reason;
        for (unsigned count = 0; count < 60 && !reason; ++count) {
            limit.record_upload(stalled);
            reason = limit.record_synthesis(1, 12, 1000, 96);
        }
        EXPECT_EQ(reason == SynthesisLimit::Reason::upload, stalled);
        EXPECT_EQ(limit.value(96), stalled ? 10U : 26U);
    }
}

}  // namespace
}  // namespace millrace::simulator
