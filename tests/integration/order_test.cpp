#include <csignal>

#include "common/base/units.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Priority;
using JobOrder = Programs;

TEST_F(JobOrder, FollowsTheCircuitsPriorityThenDeadlines) {
    up();
    add("usual", tiny_);
    ASSERT_TRUE(succeeded(run({"circuit", "add", "urgent", tiny_.key, "--priority", "high"})));
    ASSERT_TRUE(succeeded(run({"circuit", "add", "urgent", tiny_.key})));
    EXPECT_EQ(status().circuits.at(0).priority, Priority::high);

    const pid_t synthesiser = pids(protocol::Role::synth).at(0);
    ::kill(synthesiser, SIGSTOP);
    const std::string running = submit({"usual", tiny_.witness});
    const std::string low = submit({"urgent", tiny_.witness, "--priority", "low"});
    const std::string plain = submit({"usual", tiny_.witness});
    const std::string later = submit({"usual", tiny_.witness, "--deadline", "1h30m"});
    const std::string sooner = submit({"usual", tiny_.witness, "--deadline", "1ms"});
    const std::string high = submit({"urgent", tiny_.witness});
    ::kill(synthesiser, SIGCONT);
    for (const std::string& job : {running, low, plain, later, sooner, high}) ASSERT_TRUE(succeeded(result(job)));

    up_->signal(SIGTERM);
    const std::string log = std::exchange(up_, nullptr)->finish().err;
    std::vector<std::size_t> places;
    for (const std::string& job : {running, high, sooner, later, plain, low})
        places.push_back(log.find(",LEASE," + job + ","));
    EXPECT_TRUE(std::is_sorted(places.begin(), places.end()) && places.back() != log.npos) << log;
    EXPECT_THAT(log, ::testing::ContainsRegex("job " + sooner + " ended [0-9.]+ s after its deadline"));
}

TEST_F(JobOrder, RefusesADeadlineThatIsNotATimeFromNow) {
    for (const char* deadline : {"30", "", "soon", "1h30", "366d", "nan s", "2026-01-01", "1e3s"}) {
        EXPECT_TRUE(failed(run({"submit", "any", tiny_.witness, "--deadline", deadline}), 2, "such as 90s"))
            << deadline;
    }
}

TEST(Durations, AddUpInAnySpelling) {
    for (const char* text : {"90m", "1.5h", "1h30m", " 1 Hour 30 min ", "5400s", "5400000ms", "0.0625d"}) {
        EXPECT_EQ(parse_duration_ms(text), 5'400'000U) << text;
    }
}

}  // namespace
}  // namespace millrace::testing
