#include <csignal>

#include "client/polynomials.hpp"
#include "client/results.hpp"
#include "common/base/units.hpp"
#include "common/formats/json.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;

Words operator+(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

class Commitments : public Programs {
protected:
    std::string saved(const std::string& name, const std::string& content) {
        write_file(scratch_ / name, content);
        return scratch_ / name;
    }

    std::string printed(const Words& arguments) {
        const Outcome outcome = run(arguments);
        EXPECT_TRUE(succeeded(outcome));
        return outcome.out;
    }

    ::testing::AssertionResult refused(const Words& arguments, const std::string& words, int status = 2) {
        const Outcome outcome = run(arguments);
        EXPECT_EQ(outcome.out, "");
        return failed(outcome, status, words);
    }

    void up_with_setup() {
        up();
        ASSERT_TRUE(succeeded(run({"circuit", "add", "kzg", setup_})));
    }

    /// Seven polynomials of two scalars, repeated until they make three batches. Returns the file and its lines.
    std::pair<std::string, std::string> three_batches() {
        const std::string few = random_scalars(14, 1);
        const std::size_t times = 2 * full_batch.polynomials / 7 + 1;
        return {saved("many", repeated(few, times)),
                repeated(printed({"commit", setup_, saved("few", few), "--length", "2"}), times)};
    }

    const std::string setup_ = small_ptau("bn254");
};

TEST_F(Commitments, EqualAnIndependentLibrarysOnBothCurves) {
    if (!fs::exists(MILLRACE_ORACLE_DIR "/node_modules/snarkjs"))
        GTEST_SKIP() << "the oracles are not installed; `make test` installs them";
    const std::string file = saved("scalars", random_scalars(42, 0) + std::string(21 * 32, '\0'));
    for (const char* curve : {"bn254", "bls12_381"}) {
        for (const char* length : {"63", "7"}) {
            const Words call{"node", std::string(MILLRACE_ORACLE_DIR) + "/commit.js", small_ptau(curve), file, length};
            const Outcome oracle = Process("/usr/bin/env", call, {}).finish();
            ASSERT_TRUE(succeeded(oracle));
            const Outcome ours = run({"commit", small_ptau(curve), file, "--length", length, "--check"});
            EXPECT_TRUE(succeeded(ours));
            EXPECT_EQ(ours.out + ours.err, oracle.out);
        }
    }
}

TEST_F(Commitments, ConstantBlobsGiveInfinityAndTheGenerator) {
    const fs::path setup = outside_case_path("kzg/trusted_setup.txt");
    if (!fs::exists(setup)) GTEST_SKIP() << "Ethereum's setup is not among the outside cases";
    const std::string zero(32, '\0'), one = zero.substr(1) + '\1';
    const std::string blobs = saved("blobs", repeated(zero, 4096) + repeated(one, 4096));
    EXPECT_EQ(
        printed({"commit", setup, blobs, "--length", "4096", "--check"}),
        "0xc0" + std::string(94, '0') +
            "\n0x97f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb\n");
    EXPECT_TRUE(refused({"commit", setup, saved("short.bin", one)}, "short.bin"));
}

TEST_F(Commitments, TheEmulatedDeviceGivesTheCpusLines) {
    Words files{saved("zeros", std::string(64, '\0'))};
    for (const std::size_t length : {1, 63, 2, 8})
        files.push_back(saved(fmt::format("of{}", length), random_scalars(length, length)));
    const Words curves{"bn254", "bls12_381"};
    Words lines;
    for (const std::string& curve : curves) lines.push_back(printed(Words{"commit", small_ptau(curve)} + files));
    use_fake_gpu("emulated_gpu");
    for (std::size_t index = 0; index < curves.size(); ++index) {
        EXPECT_EQ(printed(Words{"commit", small_ptau(curves[index]), "--timings", scratch_ / "timings"} + files),
                  lines[index]);
        EXPECT_NE(read_json(MappedFile(scratch_ / "timings")).find("device")->text, "cpu");
    }
}

TEST_F(Commitments, ThousandsOfRawAndHexFilesTakeFewDescriptors) {
    constexpr std::size_t count = 2000;
    const std::string scalars = random_scalars(count, 2);
    Words arguments{"-c", R"(ulimit -n 256 && exec "$0" "$@")", bin_ / "millrace", "commit", setup_};
    for (std::size_t index = 0; index < count; ++index) {
        const std::string scalar = scalars.substr(32 * index, 32);
        arguments.push_back(saved(std::to_string(index), index % 2 == 0 ? scalar : as_hex(scalar) + "\r\n"));
    }
    const Outcome outcome = Process("/bin/sh", arguments, environment_).finish();
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out.size(), count * 131);
    EXPECT_TRUE(outcome.out == printed({"commit", setup_, saved("all", scalars), "--length", "1"}));
}

TEST_F(Commitments, BadInputIsNamedAndNothingIsPrinted) {
    const std::string good = saved("good", random_scalars(4, 3));
    EXPECT_TRUE(refused({"commit", setup_, good, saved("big.bin", random_scalars(2, 3) + std::string(32, '\xff'))},
                        "big.bin: scalar 2"));
    EXPECT_TRUE(refused({"commit", setup_, good, saved("long.bin", random_scalars(64, 3))}, "long.bin"));
    EXPECT_TRUE(refused({"commit", setup_, good, scratch_ / "absent"}, "absent"));
    EXPECT_TRUE(refused({"commit", setup_, good, "--length", "3"}, "good"));
    EXPECT_TRUE(refused({"commit", setup_, good, "--length", "0"}, "--length"));
    EXPECT_TRUE(refused({"commit", setup_}, "at least one file"));
    EXPECT_TRUE(refused({"commit", tiny_.key, good}, "circuit.zkey"));
    EXPECT_TRUE(refused({"prove", setup_, tiny_.witness, proof_, publics_}, "not a proving key"));
    EXPECT_TRUE(refused({"commit", setup_, good, "--timings", good}, "good"));
    EXPECT_EQ(read_file(good), random_scalars(4, 3));
    const std::string half = saved("half", std::string(32 * (max_job_polynomials / 2 + 1), '\0'));
    EXPECT_TRUE(refused({"commit", setup_, half, half, "--length", "1"}, "past 1048576 polynomials"));

    Sections damaged(read_file(setup_));
    damaged[2][2 * 64 + 5] ^= 1;
    EXPECT_TRUE(refused({"commit", saved("damaged.ptau", damaged.joined()), good}, "damaged.ptau is damaged: point 2"));
}

TEST_F(Commitments, AWrongPointThatIsOnTheCurveIsFoundUnlessTheCheckIsWaived) {
    const Words command{"commit", setup_, saved("scalars", random_scalars(8, 4)), "--length", "2"};
    const std::string right = printed(command);
    use_fake_gpu();
    up_with_setup();
    set_fault("wrong_sums");
    const Words on_cluster = Words{"commit", "--circuit", "kzg"} + Words(command.begin() + 2, command.end());
    EXPECT_NE(printed(on_cluster + Words{"--no-check"}), right);
    EXPECT_NE(printed({"result", submit({"kzg", command[2], "--length", "2", "--no-check"})}), right);
    EXPECT_TRUE(refused(on_cluster + Words{"--check", "--no-check"}, "excludes"));
    Process checked = start(on_cluster);
    ASSERT_TRUE(eventually([&] { return status().devices.at(0).recent_faults > 0; }));
    set_fault("none");
    const Outcome outcome = checked.finish();
    EXPECT_EQ(outcome.out, succeeded(outcome) ? right : "");
}

TEST_F(Commitments, StoredAndProducedJobsAreCheckedUnlessThatIsWaived) {
    const std::string small = saved("small", random_scalars(60, 7));
    const std::string large = saved("large", repeated(read_file(small), 600)), timings = scratch_ / "timings";
    up_with_setup();
    for (const Words& flags : {Words{}, Words{"--check"}, Words{"--no-check"}}) {
        const auto expect_checking = [&](const Words& command) {
            printed(command + Words{"--timings", timings});
            EXPECT_EQ(read_file(timings).find("combine") == std::string::npos, flags == Words{"--no-check"});
        };
        expect_checking(Words{"commit", setup_, small} + flags);
        expect_checking(Words{"commit", "--circuit", "kzg", large, "--length", "60"} + flags);
        expect_checking({"result", submit(Words{"kzg", small} + flags)});
    }
}

TEST_F(Commitments, AStoredJobOutlivesTheClusterAndItsIdKnowsThePolynomialsInAnySpelling) {
    const std::string scalars = random_scalars(6, 5), raw = saved("raw", scalars);
    const std::string lines = printed({"commit", setup_, raw, "--length", "3"});
    up_with_setup();
    ::kill(pids(protocol::Role::gpu).at(0), SIGSTOP);
    const std::string job = submit({"kzg", raw, "--length", "3", "--id", "one"});
    EXPECT_EQ(submit({"kzg", saved("a", as_hex(scalars.substr(0, 96))), saved("b", scalars.substr(96)), "--id", "one"}),
              job);
    EXPECT_TRUE(refused({"submit", "kzg", raw, "--length", "2", "--id", "one"}, "belongs to job " + job, 1));
    fs::remove(raw);
    kill_cluster();

    up();
    EXPECT_TRUE(failed(result(job), 2, "gave commitments"));
    EXPECT_TRUE(no_outputs());
    EXPECT_EQ(printed({"result", job}), lines);
}

TEST_F(Commitments, AClusterTellsSetupsFromKeys) {
    up_with_setup();
    add("tiny", tiny_);
    const std::string scalars = saved("scalars", random_scalars(2, 6)), job = submit({"tiny", tiny_.witness});
    EXPECT_TRUE(refused({"result", job}, "gave a proof"));
    EXPECT_TRUE(refused({"result", job, proof_}, "PUBLIC"));
    EXPECT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(refused({"commit", "--circuit", "tiny", scalars}, "has a proving key"));
    EXPECT_TRUE(refused({"commit", "--circuit", "absent", scalars}, "absent", 1));
    EXPECT_TRUE(refused({"submit", "tiny", tiny_.witness, "--check"}, "has a proving key"));
    EXPECT_TRUE(refused({"submit", "tiny", tiny_.witness, "--no-check"}, "has a proving key"));
    EXPECT_TRUE(refused({"submit", "kzg", tiny_.witness}, "witness.wtns"));

    EXPECT_THAT(printed({"status"}), ::testing::ContainsRegex("kzg .* 63 points +ptau setup"));
    for (const Json& circuit : read_json(file_with(printed({"circuit", "list", "--json"}))).items) {
        const bool commits = circuit.find("name")->text == "kzg";
        EXPECT_EQ(circuit.find("key_format")->text, commits ? "ptau" : "zkey");
        EXPECT_EQ(circuit.find("points")->text == "63", commits);
        EXPECT_EQ(circuit.find("wires")->text == "0", commits);
    }
}

TEST_F(Commitments, SmallJobsThatQueueTogetherAreMergedAndEachGetsItsOwnLines) {
    Words files;
    for (std::size_t index = 0; index < 40; ++index)
        files.push_back(saved(std::to_string(index), random_scalars(4 * (1 + index % 3), index)));
    const std::string lines = printed(Words{"commit", setup_, "--length", "4"} + files);
    up_with_setup();
    const std::string synthesiser = std::to_string(pids(protocol::Role::synth).at(0));
    ASSERT_TRUE(succeeded(run({"drain", "--worker", synthesiser})));
    Words jobs;
    for (const std::string& file : files) jobs.push_back(submit({"kzg", file, "--length", "4"}));
    ASSERT_TRUE(succeeded(run({"resume", "--worker", synthesiser})));

    client::Client client(protocol::Address(cluster_), {});
    std::string merged;
    for (const std::string& job : jobs)
        merged += client::render_lines(std::get<millrace::Commitments>(client::typed_result(client.await_job(job))));
    EXPECT_EQ(merged, lines);
    EXPECT_THAT(client.timeline(), HasSubstr(",MERGE,"));
}

TEST_F(Commitments, SeveralBatchesKeepTheirOrderInABudgetOfOneLease) {
    const auto [file, lines] = three_batches();
    const std::string yaml = "precompute: false\nsegment_size: 64 MiB\n";
    configure(yaml);
    up_with_setup();
    const std::uint64_t budget_bytes = status().load.used_bytes + 100 * mebibyte;
    TearDown();
    configure(fmt::format("{}memory_budget: {} B\n", yaml, budget_bytes));
    up_with_setup();

    EXPECT_TRUE(printed({"commit", "--circuit", "kzg", file, "--length", "2", "--check"}) == lines);
    for (const protocol::WorkerStatus& worker : status().workers)
        EXPECT_EQ(worker.completed, worker.role == protocol::Role::gpu ? 3U : 0U);
    const std::string job = submit({"kzg", file, "--length", "2"});
    EXPECT_TRUE(printed({"result", job, "--timings", scratch_ / "timings"}) == lines);
    EXPECT_EQ(read_json(MappedFile(scratch_ / "timings")).find("partitions")->items.size(), 3U);
    EXPECT_EQ(status().load.segments, 1U);
}

TEST_F(Commitments, ALargeJobIsProducedAgainAfterTheCoordinatorIsKilled) {
    const auto [file, lines] = three_batches();
    use_fake_gpu();
    up_with_setup();
    set_fault("stall");
    Process waiting = start({"commit", "--circuit", "kzg", file, "--length", "2"});
    ASSERT_TRUE(eventually([&] { return count("stalled") > 0; }));
    ::kill(status().coordinator_pid, SIGKILL);
    set_fault("none");
    const Outcome outcome = waiting.finish();
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_TRUE(outcome.out == lines);
}

}  // namespace
}  // namespace millrace::testing
