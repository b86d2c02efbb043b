#include <csignal>

#include "client/client.hpp"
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

TEST_F(JobOrder, LetsACriticalJobOvertakeAFullQueue) {
    configure("synth_workers: auto\nthreads: 1");
    up();
    add("tiny", tiny_);
    const pid_t prover = pids(protocol::Role::gpu).at(0);
    ::kill(prover, SIGSTOP);
    Words many(101, tiny_.witness);
    many[0] = "tiny";
    const std::string first = submit(many);
    const std::string critical = submit({"tiny", tiny_.witness, "--priority", "critical"});
    client::Client client(protocol::Address(cluster_), {});
    ASSERT_TRUE(eventually([&] { return client.timeline().find(",GPU_QUEUE," + critical) != std::string::npos; }));
    ::kill(prover, SIGCONT);
    ASSERT_TRUE(succeeded(result(first)));

    // The worker held two partitions, whichever were filled first, and has room for the critical one as soon as either
    // ends. If both end together, its two threads may start in either order.
    const std::string log = client.timeline();
    const auto picked_up_ms = [&](const std::string& what) {
        const std::size_t at = log.find(",GPU_PICKUP," + what);
        return std::stoull(log.substr(log.rfind(',', at - 1) + 1));
    };
    unsigned ahead = 0;
    for (unsigned partition = 0; partition < 100; ++partition)
        ahead += picked_up_ms(fmt::format("{},partition={},", first, partition)) < picked_up_ms(critical + ",") ? 1 : 0;
    EXPECT_LE(ahead, 3U);
}

TEST_F(JobOrder, QueuesTwoHundredJobsInABudgetOfTwoPartitions) {
    const auto used_by_one = [&](const std::string& yaml) {
        configure("synth_workers: 4\nprecompute: false\nsegment_size: 1 MiB\n" + yaml);
        up(5);
        add("tiny", tiny_);
        return status().load.used_bytes;
    };
    const std::uint64_t budget_bytes = used_by_one("") + 2 * (mebibyte + kibibyte);
    TearDown();
    used_by_one("memory_budget: " + std::to_string(budget_bytes) + " B");

    client::Client client(protocol::Address(cluster_), {});
    const auto witness = client::Input::open(tiny_.witness);
    Words jobs(200);
    for (std::string& job : jobs) job = client.submit("tiny", {witness}, {});
    for (const std::string& job : jobs) {
        const protocol::Load load = client.status().load;
        EXPECT_LE(load.used_bytes, budget_bytes);
        EXPECT_LE(load.segments, 2U);
        EXPECT_EQ(client.await_job(job).proofs.size(), 1U);
    }
}

TEST_F(JobOrder, CancelsAJobThatIsRunningAndLeavesAFinishedOneAlone) {
    up();
    add("tiny", tiny_);
    const pid_t prover = pids(protocol::Role::gpu).at(0);
    ::kill(prover, SIGSTOP);
    const std::string doomed = submit({"tiny", tiny_.witness}), kept = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(succeeded(run({"cancel", doomed})));
    EXPECT_TRUE(failed(result(doomed), 1, "was cancelled"));
    ::kill(prover, SIGCONT);
    ASSERT_TRUE(succeeded(result(kept)));
    ASSERT_TRUE(succeeded(run({"cancel", kept})));
    EXPECT_TRUE(succeeded(result(kept)));
    EXPECT_TRUE(eventually([&] { return status().load.leased_segments == 0; }));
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
