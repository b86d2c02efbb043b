#include <gmock/gmock.h>

#include "coordinator/requests/health.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

/// The health of a sound cluster of two devices after a change, and its problems.
std::string health_after(const std::function<void(Status&, HealthFacts&)>& change) {
    Status status{.workers = {{Role::gpu, 1, "idle"}, {Role::gpu, 2, "busy"}, {Role::synth, 3, "idle"}},
                  .state = "serving"};
    HealthFacts facts{.gpu_workers = 2, .synth_workers = 1, .now_ms = 3'600'000};
    change(status, facts);
    const Health health{find_problems(status, facts)};
    std::string text(health.name());
    for (const Problem& problem : health.problems) text += "; " + problem.text();
    return text;
}

TEST(Health, IsDegradedWithoutSomeWorkersAndUnavailableWithoutAll) {
    EXPECT_EQ(health_after([](Status&, HealthFacts&) {}), "healthy");
    EXPECT_EQ(health_after([](Status&, HealthFacts& facts) { facts.gpu_workers = 3; }),
              "degraded; not every gpu worker takes work: 1 of 3 not running");
    EXPECT_EQ(health_after([](Status& status, HealthFacts&) {
                  status.workers[0].state = "drained";
                  status.workers.pop_back();
              }),
              "unavailable; no synth worker takes work: 1 of 1 not running; not every gpu worker takes work: pid 1 is "
              "drained");
}

TEST(Health, ALostHostDegradesAFarmAndOneThatStoppedDoesNot) {
    EXPECT_EQ(health_after([](Status& status, HealthFacts&) {
                  status.farm = {.hosts = {{.name = "a", .state = "stopped"}, {.name = "b", .state = "lost"}}};
              }),
              "degraded; a host of the farm is lost: b");
}

TEST(Health, OnlyRepeatedRecentDeathsAreAProblem) {
    const auto with_deaths_at = [](const std::vector<std::int64_t>& times) {
        return health_after([&](Status& status, HealthFacts&) {
            for (const std::int64_t ms : times) status.events.push_back({ms, ClusterEvent::Kind::death});
        });
    };
    EXPECT_EQ(with_deaths_at({0, 3'500'000, 3'550'000}), "healthy");
    EXPECT_THAT(with_deaths_at({3'400'000, 3'500'000, 3'550'000}),
                ::testing::StartsWith("degraded; processes keep dying"));
}

}  // namespace

}  // namespace millrace::coordinator
