#include <sys/resource.h>

#include <sys/resource.h>
#include <deque>
#include <future>

#include <csignal>

#include "client/client.hpp"
#include "common/base/units.hpp"
#include "common/formats/json.hpp"
#include "common/os/page.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;
using ::testing::HasSubstr;
using Faults = Programs;

TEST_F(Faults, KillingWorkersThatHoldAPartitionNeitherFailsItNorBlamesTheDevice) {
    use_fake_gpu();
    up();
    add("tiny", tiny_);
    set_fault("stall");
    const pid_t synth = pids(Role::synth).at(0);
    ::kill(synth, SIGSTOP);
    const std::string job = submit({"tiny", tiny_.witness, tiny_.witness});
    ::kill(synth, SIGKILL);
    for (unsigned stalls = 1; stalls <= 3; ++stalls) {
        ASSERT_TRUE(eventually([&] { return count("stalled") == stalls; }));
        EXPECT_GT(status().load.leased_segments, 0U);
        ::kill(pids(Role::gpu).at(0), SIGKILL);
    }
    set_fault("none");
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
    EXPECT_EQ(status().load.leased_segments, 0U);
}

TEST_F(Faults, ACpuWorkerThatHangsIsReplaced) {
    use_fake_gpu();
    environment_.emplace_back("FAKE_GPU_NAME=cpu");
    set_config("stall_timeout_seconds: 2\n");
    up();
    add("tiny", tiny_);
    set_fault("deadlock");
    const std::string job = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(eventually([&] { return count("stalled") == 1; }));
    set_fault("none");
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Faults, AWorkerThatHangsThroughARestartOfItsCoordinatorIsReplaced) {
    up();
    add("tiny", tiny_);
    ::kill(pids(Role::gpu).at(0), SIGSTOP);
    const std::string job = submit({"tiny", tiny_.witness});
    ::kill(status().coordinator_pid, SIGKILL);
    EXPECT_TRUE(succeeded(result(job)));
}

TEST_F(Faults, ProveOutlivesItsWorkersButSaysSoWhenItsCoordinatorDies) {
    use_fake_gpu();
    for (const std::string victim : {"millrace-gpu", "millrace-coordinator"}) {
        set_fault("stall");
        const unsigned stalls = count("stalled");
        Process process = start(prove(tiny_));
        ASSERT_TRUE(eventually([&] { return count("stalled") > stalls; }));
        for (const pid_t child : children_of(process.pid())) {
            if (read_file(fmt::format("/proc/{}/cmdline", child)).find(victim) == std::string::npos) continue;
            ::kill(child, SIGKILL);
            break;  // Its siblings may be gone with it.
        }
        if (victim == "millrace-coordinator") {
            EXPECT_TRUE(failed(process.finish(), 1, "coordinator"));
            EXPECT_TRUE(no_outputs());
            continue;
        }
        ASSERT_TRUE(eventually([&] { return count("stalled") > stalls + 1; }));
        set_fault("none");
        EXPECT_TRUE(succeeded(process.finish()));
        EXPECT_TRUE(outputs_verify(tiny_));
    }
}

TEST_F(Faults, AWrongProofIsReplacedByTheCpusAndARepeatOffenderIsQuarantined) {
    use_fake_gpu();
    up();
    add("tiny", tiny_);
    EXPECT_TRUE(failed(result(submit({"tiny", data_path("bad/unsatisfied.wtns")})), 1, "does not satisfy"));
    set_fault("wrong_sums");
    for (unsigned faults = 0; faults < 3; ++faults) {
        EXPECT_EQ(status().devices.at(0).recent_faults, faults);
        ASSERT_TRUE(
            succeeded(run({"result", submit({"tiny", tiny_.witness}), proof_, publics_, "--timings", scratch_ / "t"})));
        EXPECT_TRUE(outputs_verify(tiny_));
        EXPECT_EQ(read_json(MappedFile(scratch_ / "t")).find("device")->text, "cpu");
    }
    EXPECT_THAT(run({"status"}).out, HasSubstr("device GPU-fake is quarantined"));
    const std::string job = submit({"tiny", tiny_.witness});
    EXPECT_THAT(run({"status"}).out, HasSubstr("jobs are waiting: every device is quarantined"));
    ASSERT_TRUE(succeeded(run({"resume"})));
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Faults, AWitnessProgramThatIsSometimesWrongDoesNotCountAgainstTheDevice) {
    const fs::path program = scratch_ / "flaky", runs = scratch_ / "runs", input = scratch_ / "input.json";
    write_file(program, fmt::format("#!/bin/sh\necho >>'{0}'\nif [ $(($(wc -l <'{0}') % 2)) = 1 ]; then cat '{1}'; "
                                    "else cat '{2}'; fi >\"$2\"\n",
                                    runs.string(), fs::path(data_path("bad/unsatisfied.wtns")).string(),
                                    tiny_.witness.string()));
    fs::permissions(program, fs::perms::owner_all);
    write_file(input, "{}");
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "flaky", tiny_.key, "--witness-program", program})));
    for (unsigned job = 0; job < 4; ++job) {
        ASSERT_TRUE(succeeded(result(submit({"flaky", input}))));
        EXPECT_TRUE(outputs_verify(tiny_));
    }
    EXPECT_EQ(fs::file_size(runs), 8U);
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
}

TEST_F(Faults, WaitingClientsLeaveDescriptorsForTheJobsAndAllGetTheirResult) {
    up();
    add("tiny", tiny_);
    const std::string worker = std::to_string(pids(protocol::Role::gpu).at(0));
    ASSERT_TRUE(succeeded(run({"drain", "--worker", worker})));
    Words arguments(30, tiny_.witness);
    arguments.front() = "tiny";
    const std::string job = submit(arguments);
    const pid_t coordinator = status().coordinator_pid;
    const rlimit few{128, 128};
    ASSERT_EQ(::prlimit(coordinator, RLIMIT_NOFILE, &few, nullptr), 0);
    std::deque<client::Client> idle;
    while (idle.size() < 100) idle.emplace_back(protocol::Address(cluster_), client::Hooks{});
    std::vector<std::future<std::size_t>> waiters(30);
    for (auto& waiter : waiters)
        waiter = std::async(std::launch::async, [&] {
            return client::Client(protocol::Address(cluster_), {}).await_job(job).proofs.size();
        });
    EXPECT_TRUE(succeeded(run({"resume", "--worker", worker})));
    for (auto& waiter : waiters) EXPECT_EQ(waiter.get(), 29U);
    EXPECT_EQ(idle.back().status().coordinator_pid, coordinator);
}

TEST_F(Faults, APartitionWithMoreSegmentsThanThereAreDescriptorsFailsAndWedgesNothing) {
    configure("segment_size: 132 KiB\nvectors: plain\n");
    up();
    ASSERT_TRUE(succeeded(run({"bench", "--size", "2^16", "--runs", "1", "--keep", scratch_ / "large"})));
    Case large;
    for (const auto& entry : fs::recursive_directory_iterator(scratch_ / "large")) {
        if (entry.path().extension() == ".zkey") large.key = entry.path();
        if (entry.path().extension() == ".wtns") large.witness = entry.path();
    }
    ASSERT_TRUE(succeeded(run({"circuit", "add", "large", large.key})));
    const rlimit few{80, 80};
    ASSERT_EQ(::prlimit(status().coordinator_pid, RLIMIT_NOFILE, &few, nullptr), 0);
    EXPECT_TRUE(failed(result(submit({"large", large.witness})), 1, "or its segment_size"));
    add("tiny", tiny_);
    EXPECT_TRUE(succeeded(result(submit({"tiny", tiny_.witness}))));
}

TEST_F(Faults, ADeviceErrorIsRetriedInNewWorkersABoundedNumberOfTimes) {
    use_fake_gpu();
    set_fault("device");
    EXPECT_TRUE(
        failed(run(prove(tiny_)), 1, "after 5 attempts. In the last, GPU-fake failed: an illegal memory access"));
    EXPECT_GE(count("load"), 5U);
    EXPECT_TRUE(no_outputs());
}

TEST_F(Faults, ADeviceThatFailsItsSelfTestGetsNoWork) {
    use_fake_gpu();
    set_fault("wrong_self_test");
    EXPECT_TRUE(failed(run(prove(tiny_, {"--backend", "cuda"})), 1, "got a known BN254 proof wrong"));
    EXPECT_TRUE(failed(run(prove(tiny_)), 0, "proving on the CPU"));
    EXPECT_TRUE(outputs_verify(tiny_));

    up(0);
    EXPECT_TRUE(failed(run({"circuit", "add", "tiny", tiny_.key}), 1, "quarantined"));
    const Json shown = parse_json(run({"status", "--json"}).out, "the status");
    EXPECT_EQ(shown.find("devices")->items.at(0).find("quarantined")->text, "true");
    EXPECT_EQ(count("load"), 0U);
}

TEST_F(Faults, AJobWaitsOutALackOfMemoryAndItsWorkersLive) {
    use_fake_gpu();
    up();
    add("tiny", tiny_);
    const std::vector<pid_t> family = children_of(up_->pid());

    // Less room than one segment takes.
    const pid_t synth = pids(Role::synth).at(0);
    const rlim_t mapped = std::stoull(read_file(fmt::format("/proc/{}/statm", synth))) * page_bytes;
    rlimit original{};
    ASSERT_EQ(::prlimit(synth, RLIMIT_AS, nullptr, &original), 0);
    const rlimit tight{mapped + 8 * mebibyte, original.rlim_max};
    ASSERT_EQ(::prlimit(synth, RLIMIT_AS, &tight, nullptr), 0);
    const std::string job = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(eventually([&] { return status().waiting_for.find("memory") != std::string::npos; }));
    set_fault("memory");
    ASSERT_EQ(::prlimit(synth, RLIMIT_AS, &original, nullptr), 0);
    ASSERT_TRUE(eventually([&] { return status().waiting_for.starts_with("out of memory while proving"); }));
    set_fault("none");
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(children_of(up_->pid()), family);
}

}  // namespace
}  // namespace millrace::testing
