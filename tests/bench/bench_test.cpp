#include <unistd.h>

#include <bit>
#include <csignal>
#include <thread>

#include "cli/bench/measure.hpp"
#include "cli/bench/report.hpp"
#include "common/formats/json.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "synth_worker/synthesis/diagnosis.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

bool eventually(const std::function<bool()>& condition) {
    for (int attempt = 0; attempt < 6000 && !condition(); ++attempt) std::this_thread::sleep_for(10ms);
    return condition();
}

TEST(BenchCircuits, HaveExactlyTheRowsAskedForAndAreSatisfied) {
    const ScratchFolder folder;
    for (const CircuitKind kind : {CircuitKind::bits, CircuitKind::dense}) {
        for (const CircuitSpec& spec : {CircuitSpec{kind, CurveId::bn254, 1024}, CircuitSpec{kind, CurveId::bn254, 257},
                                        CircuitSpec{kind, CurveId::bls12_381, 512}}) {
            SCOPED_TRACE(spec.name());
            const Workload workload = Workload::generated(spec, folder.path());
            const MappedFile r1cs(folder / (spec.name() + ".r1cs")), witness(workload.witness);
            EXPECT_EQ(read_r1cs_header(r1cs).key_rows(), spec.rows);
            EXPECT_EQ(workload.header.domain_size, std::bit_ceil(spec.rows));
            EXPECT_NO_THROW(check_witness_satisfies(r1cs, witness, MappedFile(workload.key)));

            const UnalignedSpan<Scalar> values = read_witness(witness).values;
            std::size_t bits = 0;
            for (std::size_t wire = 0; wire < values.size(); ++wire) bits += values[wire] < Scalar{2} ? 1 : 0;
            EXPECT_EQ(bits, kind == CircuitKind::bits ? values.size() - 1 : 1);
        }
    }
}

TEST(BenchCircuits, DependOnTheSeedAloneAndAreReusedWhenKept) {
    const ScratchFolder one, other;
    const Workload first = Workload::generated({.seed = 1}, one.path());
    const FileStamp stamp = MappedFile(first.key).stamp();
    EXPECT_EQ(MappedFile(Workload::generated({.seed = 1}, one.path()).key).stamp(), stamp);
    EXPECT_TRUE(read_file(Workload::generated({.seed = 1}, other.path()).key) == read_file(first.key));
    EXPECT_FALSE(read_file(Workload::generated({.seed = 2}, other.path()).witness) == read_file(first.witness));
}

TEST(BenchCircuits, TakeASizeInEitherSpellingAndRefuseOthers) {
    EXPECT_EQ(CircuitSpec::parse("dense", "BLS12-381", "2^16", 3).name(), "dense-bls12381-65536-seed3");
    EXPECT_EQ(CircuitSpec::parse("bits", "bn128", "1000", 1).rows, 1000U);
    for (const char* size : {"", "16", "2^", "2^29", "2^72", "-512", "1e6", "512k", "99999999999999999999999"}) {
        EXPECT_TRUE(fails_with(Fault::input, "--size", [&] { CircuitSpec::parse("bits", "bn254", size, 1); })) << size;
    }
    EXPECT_TRUE(fails_with(Fault::input, "--circuit", [] { CircuitSpec::parse("sha", "bn254", "512", 1); }));
    EXPECT_TRUE(fails_with(Fault::input, "--curve", [] { CircuitSpec::parse("bits", "pallas", "512", 1); }));
}

TEST(BenchReport, GivesMediansAndTheirRatio) {
    const BenchReport report{
        .prove = {{30, 10, 20}, {1, 1, 1}}, .peer = Series{{40, 900, 60, 30}, {2, 2, 2, 2}}, .memory_wanted = true};
    EXPECT_THAT(report.to_text(), HasSubstr("prove is 2.50 times as fast"));
    EXPECT_THAT(report.to_text(), HasSubstr("PSS cannot be read"));
    const Json json = read_json(file_with(report.to_json()));
    EXPECT_DOUBLE_EQ(std::stod(json.find("prove")->find("speedup")->text), 2.5);
    EXPECT_DOUBLE_EQ(std::stod(json.find("peer")->find("median_ms")->text), 50.0);
    EXPECT_EQ(json.find("peer")->find("peak_pss_bytes")->kind, Json::Kind::null);
}

class BenchCommand : public ::testing::Test {
protected:
    /// A peer that runs `script`, under a name that a shell would split.
    [[nodiscard]] std::string peer(const std::string& script) const {
        const fs::path path = files / "peer; with spaces";
        write_file(path, "#!/bin/sh\n" + script + '\n');
        fs::permissions(path, fs::perms::owner_all);
        return path;
    }

    [[nodiscard]] ChildProcess::Command bench(std::vector<std::string> flags) const {
        flags.insert(flags.begin(), {"bench", "--size", "256", "--runs", "2", "--backend", "cpu"});
        return {
            .program = MILLRACE_COMMAND, .arguments = flags, .environment = {"TMPDIR=" + temporary.path().string()}};
    }

    ScratchFolder files, temporary;
};

TEST_F(BenchCommand, TimesAndVerifiesProveTheClusterAndAPeer) {
    const std::string script = fmt::format(R"(exec "{}" prove --backend cpu "$@")", MILLRACE_COMMAND);
    ChildProcess::Command command = bench({"--peer", peer(script), "--resident", "--memory", "--json"});
    const Descriptor output = create_memory_file("output");
    command.descriptors = {-1, output.get(), STDERR_FILENO};
    ASSERT_EQ(ChildProcess(command).wait().code, 0);
    const Json report = read_json(MappedFile(output.duplicate(), "output"));
    for (const char* series : {"prove", "resident", "peer"})
        EXPECT_EQ(report.find(series)->find("runs_ms")->items.size(), 2U);
    EXPECT_EQ(report.find("proofs_verified")->text,
              "12");  // One for the tables, three rounds of three, two for memory.
    EXPECT_FALSE(report.find("phases")->items.empty());
    EXPECT_TRUE(fs::is_empty(temporary.path()));
}

TEST_F(BenchCommand, TimesCommitmentsInEveryShapeThatTheSizeAllows) {
    CapturedProcess running(bench({"--commit", "--curve", "bls12-381", "--json"}));
    running.expect_success();
    const Json report = read_json(file_with(running.output()));
    EXPECT_EQ(report.find("cpu_msm")->find("runs_ms")->items.size(), 2U);
    std::vector<std::string> lengths;
    for (const Json& row : report.find("rows")->items) {
        lengths.push_back(row.find("length")->text);
        EXPECT_EQ(row.find("runs_ms")->items.size(), 2U);
    }
    EXPECT_THAT(lengths, ::testing::ElementsAre("256", "32", "16", "1"));
    EXPECT_EQ(report.find("checked")->text, "true");

    CapturedProcess unchecked(bench({"--commit", "--no-check", "--json"}));
    unchecked.expect_success();
    EXPECT_EQ(read_json(file_with(unchecked.output())).find("checked")->text, "false");
    EXPECT_TRUE(fs::is_empty(temporary.path()));
}

TEST_F(BenchCommand, FailsForAPeerThatFailsOrGivesNoValidProof) {
    const auto with_peer = [&](const std::string& script) {
        return [=, this] { CapturedProcess(bench({"--peer", peer(script)})).expect_success(); };
    };
    const std::string wrong_proof = fmt::format(R"(cp "{0}/proof_r0_s0.json" "$3"; cp "{0}/public.json" "$4")",
                                                data_path("edge/one_constraint_bn").string());
    EXPECT_TRUE(fails_with(Fault::job, "out of luck", with_peer("echo out of luck >&2; exit 3")));
    EXPECT_TRUE(fails_with(Fault::job, "the peer gave no valid proof: cannot read", with_peer("exit 0")));
    EXPECT_TRUE(
        fails_with(Fault::job, "the peer gave no valid proof: the proof does not hold", with_peer(wrong_proof)));
}

TEST_F(BenchCommand, LeavesNoScratchFilesWhenKilled) {
    const fs::path started = files / "started";
    ChildProcess running(bench({"--peer", peer(fmt::format(R"(touch "{}"; exec sleep 600)", started.string()))}));
    ASSERT_TRUE(eventually([&] { return fs::exists(started); }));
    EXPECT_FALSE(fs::is_empty(temporary.path()));
    running.signal(SIGKILL);
    running.wait();
    EXPECT_TRUE(eventually([&] { return fs::is_empty(temporary.path()); }));
}

}  // namespace
}  // namespace millrace::testing
