// The CUDA back end on the emulator, in a real cluster.
#include <csignal>
#include <fstream>

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "common/formats/json.hpp"
#include "common/os/mapped_file.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

class EmulatedDevice : public Programs {
protected:
    EmulatedDevice() { use_fake_gpu("emulated_gpu"); }

    void leave_room_only_for(const Case& circuit) { write_file(scratch_ / "room_for", circuit.key.string()); }

    /// Returns the job's timings, once its proof has been checked.
    Json finish(const std::string& job, const Case& circuit) {
        EXPECT_TRUE(succeeded(run({"result", job, proof_, publics_, "--timings", scratch_ / "timings"})));
        EXPECT_TRUE(outputs_verify(circuit));
        return read_json(MappedFile(scratch_ / "timings"));
    }
    Json prove_with(const std::string& name, const Case& circuit) {
        return finish(submit({name, circuit.witness}), circuit);
    }

    static Words phases(const Json& timings) {
        Words names;
        for (const Json& phase : timings.find("phases")->items) names.push_back(phase.find("name")->text);
        return names;
    }

    /// The inodes of the keys' copies that a process has mapped.
    static std::set<std::string> copies_in(pid_t pid) {
        std::set<std::string> inodes;
        std::ifstream maps(fmt::format("/proc/{}/maps", pid));
        for (std::string word, previous; maps >> word; previous = word) {
            if (word == "/memfd:millrace-key") inodes.insert(previous);
        }
        return inodes;
    }

    /// A new cluster proves one job. Returns how many faults it has seen.
    unsigned faults_of_one_job(const ::testing::Matcher<unsigned>& expected) {
        up(1);
        add("tiny", tiny_);
        prove_with("tiny", tiny_);
        const unsigned faults = status().devices.at(0).recent_faults;
        EXPECT_THAT(faults, expected);
        TearDown();
        up_.reset();
        return faults;
    }

    /// Larger than the self-test's key.
    const Case larger_ = Case::edge("multidim_bn");
};

/// Each takes one of this many parts of the calls, so that they can run side by side.
constexpr unsigned parts = 4;
class InjectedError : public EmulatedDevice, public ::testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Parts, InjectedError, ::testing::Range(0U, parts));

TEST_P(InjectedError, AtAnyCudaCallLosesNoJob) {
    constexpr int illegal_address = 700, unknown = 999;
    ASSERT_EQ(faults_of_one_job(::testing::_), 0U);
    const unsigned total = std::stoul(read_file(scratch_ / "calls"));
    const unsigned first = total * GetParam() / parts;
    std::vector<unsigned> calls(total * (GetParam() + 1) / parts - first);
    std::iota(calls.begin(), calls.end(), first);
    if (std::getenv("MILLRACE_SLOW_TESTS") == nullptr) {
        std::shuffle(calls.begin(), calls.end(), std::mt19937(GetParam()));
        calls.resize(2);
    }
    unsigned noticed = 0;
    for (const unsigned call : calls) {
        SCOPED_TRACE(fmt::format("call {}", call));
        const bool sticky = call % 4 != 3;
        write_file(scratch_ / "fail_call", fmt::format("{} {}", call, sticky ? illegal_address : unknown));
        // An error in freeing something is ignored, unless it is sticky.
        noticed += faults_of_one_job(::testing::AnyOf(1U, sticky ? 1U : 0U));
        if (HasFailure()) return;
    }
    fmt::print("{} of a worker's {} calls failed in turn, and {} were reported\n", calls.size(), total, noticed);
}

TEST_F(EmulatedDevice, AHungKernelEndsItsWorkerAndTheJobGoesToTheNext) {
    set_config("device_timeout_seconds: 2\n");
    up();
    add("tiny", tiny_);
    const pid_t first = pids(Role::gpu).at(0);
    set_fault("hang");
    const std::string job = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(eventually([&] { return !is_running(first); }));
    set_fault("none");
    EXPECT_NE(finish(job, tiny_).find("device")->text, "cpu");
    EXPECT_THAT(status().devices.at(0).last_fault, HasSubstr("hung for 2 s while proving with"));
}

TEST_F(EmulatedDevice, AWorkerThatIsStoppedAndContinuedHasNotHung) {
    set_config("device_timeout_seconds: 3\n");
    up();
    add("tiny", tiny_);
    const pid_t worker = pids(Role::gpu).at(0);
    set_fault("hang");
    const std::string job = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(eventually([&] { return count("hung") > 0; }));
    ::kill(worker, SIGSTOP);
    std::this_thread::sleep_for(std::chrono::milliseconds(3500));
    ::kill(worker, SIGCONT);
    set_fault("none");
    finish(job, tiny_);
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
}

TEST_F(EmulatedDevice, ADeviceThatKeepsHangingIsQuarantinedAndShownSo) {
    set_config("device_timeout_seconds: 1\nworkers_per_device: 3\n");
    set_fault("hang_self_test");
    up(0);
    EXPECT_TRUE(failed(run({"circuit", "add", "tiny", tiny_.key}), 1, "hung for 5 s while starting"));
    EXPECT_THAT(run({"status"}).out, HasSubstr("is quarantined"));
}

TEST_F(EmulatedDevice, AWrongResultEndsItsWorkerAndTheJobStillSucceeds) {
    up();
    add("tiny", tiny_);
    const pid_t first = pids(Role::gpu).at(0);
    set_fault("lose_results");
    EXPECT_EQ(prove_with("tiny", tiny_).find("device")->text, "cpu");
    EXPECT_TRUE(eventually([&] { return !is_running(first); }));
    EXPECT_THAT(status().devices.at(0).last_fault, HasSubstr("wrong proof"));
    set_fault("none");
    EXPECT_NE(prove_with("tiny", tiny_).find("device")->text, "cpu");
}

TEST_F(EmulatedDevice, KeysTakeTurnsOnADeviceAndOneThatCannotFitIsRefused) {
    Case changing = larger_;
    changing.key = scratch_ / "changing.zkey";
    fs::copy_file(larger_.key, changing.key);
    leave_room_only_for(larger_);
    up();
    add("first", larger_);
    add("second", changing);
    EXPECT_THAT(phases(prove_with("second", changing)), Not(Contains("key_reload")));
    EXPECT_THAT(phases(prove_with("first", larger_)), Contains("key_reload"));

    const Words jobs{submit({"second", larger_.witness}), submit({"first", larger_.witness})};
    for (const std::string& job : jobs) finish(job, larger_);
    EXPECT_TRUE(failed(run({"circuit", "add", "large", Case::edge("pow2_plus1_bn").key}), 1, "of device memory"));

    // An accepted job must not get a proof for whatever the file holds by the time that it is read again.
    const pid_t synth = pids(Role::synth).at(0);
    ::kill(synth, SIGSTOP);
    const std::string job = submit({"second", changing.witness});
    std::ofstream(changing.key, std::ios::app) << "more";
    ::kill(synth, SIGCONT);
    finish(job, larger_);
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
}

TEST_F(EmulatedDevice, WorkersStreamAKeyFromOneCopyThatGoesWithItsCircuit) {
    const Case& circuit = larger_;
    set_config("workers_per_device: 2\n");
    write_file(scratch_ / "stream", "");
    up(3);
    add("streamed", circuit);
    const std::vector<pid_t> workers = pids(Role::gpu);
    const std::set<std::string> copies = copies_in(workers.at(0));
    ASSERT_FALSE(copies.empty());
    EXPECT_EQ(copies_in(workers.at(1)), copies);

    // The proof then comes from a worker that did not fill the copy.
    for (const pid_t worker : workers) ::kill(worker, SIGKILL);
    ASSERT_TRUE(eventually([&] { return !is_running(workers[0]) && !is_running(workers[1]); }));
    EXPECT_NE(prove_with("streamed", circuit).find("device")->text, "cpu");
    const auto all_hold = [&](const std::set<std::string>& wanted) {
        const std::vector<pid_t> now = pids(Role::gpu);
        return now.size() == 2 && copies_in(now[0]) == wanted && copies_in(now[1]) == wanted;
    };
    EXPECT_TRUE(eventually([&] { return all_hold(copies); }));
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "streamed"})));
    EXPECT_TRUE(eventually([&] { return all_hold({}); }));
}

TEST_F(EmulatedDevice, AStreamedKeyThatIsOneByteOverTheBudgetIsRefused) {
    write_file(scratch_ / "stream", "");
    set_config("segment_size: 1 MiB\n");
    up();
    add("streamed", larger_);
    prove_with("streamed", larger_);
    const std::uint64_t used_bytes = status().load.used_bytes;
    TearDown();

    set_config(fmt::format("segment_size: 1 MiB\nmemory_budget: {} B\n", used_bytes - 1));
    up();
    EXPECT_TRUE(failed(run({"circuit", "add", "streamed", larger_.key}), 1, "streaming it needs"));
    EXPECT_TRUE(eventually([&] { return status().load.used_bytes == 0; }));
}

TEST_F(EmulatedDevice, AJobsPartitionsShareOnePassOverAStreamedKey) {
    write_file(scratch_ / "stream", "");
    up();
    add("streamed", larger_);
    // No partition starts until all of them are filled.
    const std::string worker = std::to_string(pids(Role::gpu).at(0));
    prove_with("streamed", larger_);
    ASSERT_TRUE(succeeded(run({"drain", "--worker", worker})));
    const std::string job = submit({"streamed", larger_.witness, larger_.witness});
    ASSERT_TRUE(eventually([&] { return status().load.leased_segments == 2; }));
    ASSERT_TRUE(succeeded(run({"resume", "--worker", worker})));
    const Json timings = finish(job, larger_);
    EXPECT_THAT(phases(timings.find("partitions")->items.at(0)), Contains("msm_witness"));
    EXPECT_THAT(phases(timings.find("partitions")->items.at(1)), Not(Contains("msm_witness")));
}

TEST_F(EmulatedDevice, AJointPassLosesNoJobToACancelledCompanionOrADeadWorker) {
    write_file(scratch_ / "stream", "");
    up();
    add("streamed", larger_);
    prove_with("streamed", larger_);
    for (const bool kills : {false, true}) {
        const pid_t worker = pids(Role::gpu).at(0);
        ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(worker)})));
        std::vector<std::string> jobs;
        while (jobs.size() < 2) jobs.push_back(submit({"streamed", larger_.witness}));
        ASSERT_TRUE(eventually([&] { return status().load.leased_segments == 2; }));
        fs::remove(scratch_ / "events");
        write_file(scratch_ / "fault", "hang");
        ASSERT_TRUE(succeeded(run({"resume", "--worker", std::to_string(worker)})));
        ASSERT_TRUE(eventually([&] { return fs::exists(scratch_ / "events"); }));
        ASSERT_TRUE(succeeded(run({"cancel", jobs[kills ? 1 : 0]})));
        if (kills) ::kill(worker, SIGKILL);
        fs::remove(scratch_ / "fault");
        finish(jobs[kills ? 0 : 1], larger_);
    }
}

TEST_F(EmulatedDevice, StatusShowsASegmentThatTheDriverWouldNotPin) {
    write_file(scratch_ / "refuse_pins", "");
    up();
    add("tiny", tiny_);
    EXPECT_THAT(run({"status", "--json"}).out, Not(HasSubstr("would not pin")));
    prove_with("tiny", tiny_);
    EXPECT_THAT(run({"status", "--json"}).out, HasSubstr("would not pin 1 of 1 (cudaErrorInvalidValue)"));
}

TEST_F(EmulatedDevice, WhatTuneStoresReachesTheWorkersAndContentsTheDoctor) {
    EXPECT_THAT(run({"doctor", "--json"}).out, HasSubstr("gpu_tuning"));
    EXPECT_TRUE(failed(run({"tune", "--device", "GPU-7"}), 2, "no GPU has the UUID 'GPU-7'"));
    EXPECT_THAT(run({"tune"}).out, HasSubstr("Emulated GPU: waves=3"));
    EXPECT_THAT(run({"doctor", "--json"}).out, Not(HasSubstr("gpu_tuning")));
    up();
    EXPECT_TRUE(eventually([&] {
        return fs::exists(scratch_ / "events") &&
               read_file(scratch_ / "events").find("Emulated GPU is tuned with waves=3") != std::string::npos;
    }));
    write_file(cluster_ / "gpu-tuning.yaml", "- waves=3\n");
    EXPECT_TRUE(failed(run({"tune"}), 2, "gpu-tuning.yaml must have a line"));
    const Outcome proved = run(prove(tiny_));
    EXPECT_TRUE(succeeded(proved));
    EXPECT_THAT(proved.err, HasSubstr("gpu-tuning.yaml must have a line"));
}

TEST_F(EmulatedDevice, TimingsGiveEachPartitionsUploadAndPhases) {
    up();
    add("tiny", tiny_);
    const Json timings = finish(submit({"tiny", tiny_.witness, tiny_.witness}), tiny_);
    const std::vector<Json>& partitions = timings.find("partitions")->items;
    ASSERT_EQ(partitions.size(), 2U);
    for (const Json& partition : partitions) {
        EXPECT_THAT(phases(partition), IsSupersetOf({"upload", "ntt", "device_wait", "input_wait", "device_hold"}));
        EXPECT_EQ(2 * std::stoul(partition.find("uploaded_bytes")->text),
                  std::stoul(timings.find("uploaded_bytes")->text));
        EXPECT_EQ(partition.find("upload_bytes_per_second")->kind, Json::Kind::number);
    }
}

TEST_F(EmulatedDevice, TheClusterBenchmarkMeasuresEveryKindOfInput) {
    const fs::path program = own_folder() / "../../bench/bin/millrace-gpu-cluster";
    const Outcome outcome =
        Process(program, {bin_ / "millrace", "cuda", "0.01", tiny_.key, tiny_.witness}, environment_).finish();
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("pinned, packed input.*pinned input.*pageable input.*first.*"
                                                      "quiet.*in kernels.*p99.*saturated.*in kernels.*p99"));
}

TEST_F(Programs, SegmentsStayPageableIfTheConfigurationSaysSo) {
    use_fake_gpu();
    write_file(scratch_ / "config.yaml", "pin_segments: false\n");
    ASSERT_TRUE(succeeded(run(prove(tiny_))));
    EXPECT_EQ(count("pin"), 0U);
    write_file(scratch_ / "config.yaml", "");
    ASSERT_TRUE(succeeded(run(prove(tiny_))));
    EXPECT_GT(count("pin"), 0U);
}

}  // namespace
}  // namespace millrace::testing
