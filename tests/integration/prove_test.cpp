#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "common/formats/json.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using Prove = Programs;

TEST_F(Prove, BlindsEveryProofAfreshAndLeavesNoOtherFile) {
    ASSERT_TRUE(succeeded(run(prove(tiny_))));
    const Json first = read_json(MappedFile(proof_));
    ASSERT_TRUE(succeeded(run(prove(tiny_, {"--threads", "1"}))));
    const Json second = read_json(MappedFile(proof_));
    EXPECT_NE(first.find("pi_a")->items.at(0).text, second.find("pi_a")->items.at(0).text);
    EXPECT_NE(first.find("pi_b")->items.at(0).items.at(0).text, second.find("pi_b")->items.at(0).items.at(0).text);
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_TRUE(no_outputs());
    EXPECT_FALSE(fs::exists(cluster_));
}

TEST_F(Prove, ReportsItsPhasesAndUploadsLessWhenPacked) {
    const auto uploaded_bytes = [&](const char* form) {
        EXPECT_TRUE(
            succeeded(run(prove(Case::edge("zero_witness_bn"), {"--vectors", form, "--timings", scratch_ / "t"}))));
        const Json timings = read_json(MappedFile(scratch_ / "t"));
        Words names;
        for (const Json& phase : timings.find("phases")->items) names.push_back(phase.find("name")->text);
        EXPECT_THAT(names, ::testing::IsSupersetOf({"matrices", "key_load", "synthesis", "verify"}));
        EXPECT_EQ(timings.find("device")->text, "cpu");
        return std::stoull(timings.find("uploaded_bytes")->text);
    };
    EXPECT_LT(uploaded_bytes("packed"), uploaded_bytes("plain"));
}

TEST_F(Prove, NamesTheCauseOfEveryBadFileAndWritesNothing) {
    const std::tuple<const char*, int, const char*> files[] = {
        {"plonk.zkey", 2, "PLONK"},
        {"fflonk.zkey", 2, "FFLONK"},
        {"lfs_pointer.zkey", 2, "LFS"},
        {"truncated.zkey", 2, "truncated"},
        {"bitflip_H.zkey", 2, "off the curve"},
        {"absent.zkey", 2, "No such file"},
        {"truncated.wtns", 2, "truncated"},
        {"headerless.wtns", 2, "not a"},
        {"wire0_zero.wtns", 2, "wire 0"},
        {"public_plus_r.wtns", 2, "modulus"},
        {"private_plus_r.wtns", 2, "modulus"},
        {"unsatisfied.wtns", 1, "does not satisfy"},
    };
    for (const auto& [name, status, cause] : files) {
        Case circuit = tiny_;
        const fs::path bad = data_path("bad") / name;
        (bad.extension() == ".zkey" ? circuit.key : circuit.witness) = bad;
        const Outcome outcome = run(prove(circuit));
        EXPECT_TRUE(failed(outcome, status, cause)) << name;
        EXPECT_THAT(outcome.err, HasSubstr(name));
        EXPECT_TRUE(no_outputs()) << name;
    }
}

TEST_F(Prove, RefusesFilesOfDifferentCircuits) {
    const Case other = Case::edge("pow2_exact_bn");
    EXPECT_TRUE(failed(run(prove({tiny_.key, other.witness})), 2, "same circuit"));
    EXPECT_TRUE(failed(run(prove({tiny_.key, Case::edge("one_constraint_bls").witness})), 2, "BLS12-381"));
    EXPECT_TRUE(failed(run(prove(tiny_, {"--r1cs", other.r1cs})), 2, "same circuit"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(Prove, NamesTheFirstFailingConstraintGivenTheR1cs) {
    EXPECT_TRUE(
        failed(run(prove({tiny_.key, data_path("bad/unsatisfied.wtns")}, {"--r1cs", tiny_.r1cs})), 1, "constraint 0"));
}

TEST_F(Prove, RefusesOutputsThatCannotBeWrittenOrWouldDestroySomething) {
    const fs::path witness = scratch_ / "witness.wtns";
    fs::copy_file(tiny_.witness, witness);
    EXPECT_TRUE(failed(run({"prove", tiny_.key, witness, proof_, scratch_ / "absent/public.json"}), 2, "cannot write"));
    EXPECT_TRUE(failed(run({"prove", tiny_.key, witness, proof_, witness}), 2, "would overwrite a .wtns"));
    EXPECT_TRUE(failed(run({"result", "0123456789-1", proof_, witness}), 2, "would overwrite a .wtns"));
    const fs::path config = scratch_ / "own.yaml";
    write_file(config, "backend: cpu\n");
    EXPECT_TRUE(failed(run({"prove", tiny_.key, witness, proof_, config, "--config", config}), 2, "is an input"));
    EXPECT_TRUE(failed(run({"prove", tiny_.key, witness, proof_, proof_}), 2, "same file"));
    EXPECT_TRUE(failed(run({"prove", tiny_.key, witness, proof_, "/dev/full"}), 1, "No space"));
    EXPECT_TRUE(no_outputs());
    EXPECT_EQ(read_file(witness), read_file(tiny_.witness));
}

TEST_F(Prove, RefusesWhatCannotFitInMemoryWithTheNumbers) {
    configure("memory_budget: 100 KiB");
    EXPECT_TRUE(failed(run(prove(tiny_)), 1, "132 KiB for one partition), but the budget is 100 KiB"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(Prove, FallsBackToTheCpuOnlyIfAllowedTo) {
    environment_.emplace_back("CUDA_VISIBLE_DEVICES=");
    EXPECT_TRUE(failed(run(prove(tiny_, {"--backend", "cuda"})), 1, "error: no CUDA device"));
    EXPECT_TRUE(failed(run({"up", "--backend", "cuda"}), 1, "error: no CUDA device"));
    EXPECT_TRUE(no_outputs());
    const Outcome outcome = run(prove(tiny_, {"--backend", "auto"}));
    EXPECT_THAT(outcome.err, ::testing::MatchesRegex("warning: proving on the CPU: no CUDA device: [^\n]+\n"));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Prove, AnswersBadUsageWithStatusTwo) {
    EXPECT_TRUE(failed(run({}), 2, "millrace --help"));
    EXPECT_TRUE(failed(run({"circuit"}), 2, "millrace circuit --help"));
    EXPECT_TRUE(failed(run({"prove", tiny_.key}), 2, "needs the files KEY WITNESS PROOF PUBLIC"));
    EXPECT_TRUE(failed(run(prove(tiny_, {"--backend", "opencl"})), 2, "--backend"));
    configure("thraeds: 2");
    EXPECT_TRUE(failed(run(prove(tiny_)), 2, "line 3: unknown key 'thraeds'"));
    EXPECT_THAT(run({"--version"}).out, ::testing::MatchesRegex("millrace [0-9.]+\n"));
}

TEST_F(Prove, LeavesNoProcessAndNoFileWhenASignalEndsIt) {
    use_fake_gpu();
    set_fault("stall");
    // The harness's children ignore SIGINT, as a shell's background jobs do; `env` undoes that.
    Words command = prove(tiny_);
    command.insert(command.begin(), {"--default-signal=INT", bin_ / "millrace"});
    for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
        const unsigned stalls = count("stalled");
        Process process("/usr/bin/env", command, environment_);
        ASSERT_TRUE(eventually([&] { return count("stalled") > stalls; }));
        const std::vector<pid_t> family = children_of(process.pid());
        EXPECT_EQ(family.size(), 3U);
        for (const pid_t pid : family) {
            EXPECT_THAT(read_file(fmt::format("/proc/{}/limits", pid)),
                        ::testing::ContainsRegex("core file size +0 +0 "));
        }

        process.signal(signal);
        const ExitStatus status = process.finish().status;
        EXPECT_TRUE(status.killed && status.code == signal) << status.describe();
        EXPECT_TRUE(eventually([&] { return std::none_of(family.begin(), family.end(), is_running); }));
        EXPECT_TRUE(no_outputs());
    }
}

TEST_F(Prove, ShowsProgressOnATerminal) {
    const Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
    if (!terminal || ::unlockpt(terminal.get()) != 0) GTEST_SKIP() << "this host has no pseudo-terminals";
    const Descriptor screen(::open(::ptsname(terminal.get()), O_RDWR | O_NOCTTY));
    use_fake_gpu();
    set_fault("stall");
    Process process = start(prove(tiny_), screen.get());
    std::string shown;
    EXPECT_TRUE(eventually([&] {
        for (char letter = 0; ::read(terminal.get(), &letter, 1) == 1;) shown += letter;
        return shown.find(" s: proving") != std::string::npos;
    })) << shown;
    set_fault("none");
    EXPECT_TRUE(succeeded(process.finish()));
}

}  // namespace
}  // namespace millrace::testing
