#include <csignal>

#include "cli/bench/workload.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Which key wins a trial depends on the host's speed, so these tests accept either, or give the verdict themselves.
class Optimising : public Programs {
protected:
    /// The ends of the names in the cache.
    [[nodiscard]] Words cached() const {
        Words ends;
        std::error_code absent;
        for (const auto& entry : fs::directory_iterator(cluster_ / "state/derived", absent))
            ends.push_back(entry.path().extension());
        std::sort(ends.begin(), ends.end());
        return ends;
    }

    [[nodiscard]] std::string optimise(const Words& witness = {}) const {
        Words command{"circuit", "optimise", "c"};
        command.insert(command.end(), witness.begin(), witness.end());
        const Outcome outcome = run(command);
        EXPECT_TRUE(succeeded(outcome));
        return outcome.out;
    }

    /// Leaves the cluster stopped, and returns the file.
    fs::path derive_and_choose() {
        up();
        add("c", circuit_);
        EXPECT_THAT(optimise(), HasSubstr("name a WITNESS"));
        const std::string device = status().devices.at(0).device;
        kill_cluster();
        fs::path file = fs::directory_iterator(cluster_ / "state/derived")->path();
        EXPECT_EQ(file.extension(), ".key");
        EXPECT_EQ(fs::status(file).permissions() & (fs::perms::group_all | fs::perms::others_all), fs::perms::none);
        write_file(fs::path(file).replace_extension(device + ".chosen"), "");
        return file;
    }

    void expect_a_proof() {
        EXPECT_TRUE(succeeded(result(submit({"c", circuit_.witness}))));
        EXPECT_TRUE(outputs_verify(circuit_));
    }

    [[nodiscard]] Case of_bits(std::uint64_t rows) const {
        const Workload made = Workload::generated({.kind = CircuitKind::bits, .rows = rows}, scratch_.path());
        return {made.key, made.witness, {}, fs::path(made.key).replace_extension("vkey.json")};
    }

    Case circuit_ = Case::edge("pow2_plus1_bn");
};

TEST_F(Optimising, TimesBothKeysAndKeepsOne) {
    up();
    const Case bits = of_bits(1 << 11);
    add("c", bits);
    const std::string said = optimise({bits.witness});
    EXPECT_THAT(said, HasSubstr("times as fast"));
    const Words files =
        said.starts_with("c: the derived key is in use") ? Words{".chosen", ".key"} : Words{".rejected"};
    EXPECT_EQ(cached(), files);
    EXPECT_TRUE(succeeded(result(submit({"c", bits.witness}))));
    EXPECT_TRUE(outputs_verify(bits));
    EXPECT_TRUE(succeeded(run({"circuit", "remove", "c"})));
    EXPECT_TRUE(eventually([&] { return cached().empty(); }));
}

TEST_F(Optimising, DerivesNothingForADenseCircuit) {
    up();
    const Case dense = Case::generated(scratch_.path());
    add("c", dense);
    EXPECT_THAT(optimise({dense.witness}), HasSubstr("too many rows have wide values"));
    EXPECT_THAT(cached(), IsEmpty());
}

TEST_F(Optimising, AChosenKeyOutlastsARestartAWorkerAndItsOwnFile) {
    derive_and_choose();
    up();
    EXPECT_THAT(optimise(), HasSubstr("the derived key is in use"));
    expect_a_proof();
    const pid_t worker = pids(protocol::Role::gpu).at(0);
    ::kill(worker, SIGKILL);
    expect_a_proof();
    EXPECT_THAT(optimise(), HasSubstr("the derived key is in use"));
    fs::remove_all(cluster_ / "state/derived");
    expect_a_proof();
    EXPECT_TRUE(succeeded(run({"circuit", "evict", "c"})));
    expect_a_proof();
}

TEST_F(Optimising, OneDevicesVerdictDoesNotBindAnother) {
    derive_and_choose();
    use_fake_gpu("emulated_gpu");
    up();
    EXPECT_THAT(optimise(), HasSubstr("will be tried"));
}

TEST_F(Optimising, ADamagedFileCostsNoJobAndIsDerivedAgain) {
    circuit_ = of_bits(1 << 9);
    const fs::path file = derive_and_choose();
    const std::string sound = read_file(file);
    std::string damaged = sound;
    damaged[damaged.size() / 2] ^= 1;
    write_file(file, damaged);
    up();
    expect_a_proof();
    EXPECT_TRUE(eventually([&] { return !fs::exists(file); }));
    EXPECT_THAT(optimise(), HasSubstr("the derived key is in use"));
    // It is the same whatever has been proved, and so holds nothing of a witness.
    EXPECT_TRUE(read_file(file) == sound);
}

TEST_F(Optimising, ADerivedKeyBlamesABadWitnessAndNotTheDevice) {
    derive_and_choose();
    up();
    EXPECT_THAT(optimise(), HasSubstr("the derived key is in use"));
    std::string witness = read_file(circuit_.witness);
    witness[witness.size() - 32] ^= 1;
    write_file(scratch_ / "bad.wtns", witness);
    EXPECT_TRUE(failed(result(submit({"c", scratch_ / "bad.wtns"})), 1, "does not satisfy"));
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
}

TEST_F(Optimising, RunsOnTheEmulatedDevice) {
    use_fake_gpu("emulated_gpu");
    derive_and_choose();
    up();
    EXPECT_THAT(optimise(), HasSubstr("the derived key is in use"));
    expect_a_proof();
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
}

TEST_F(Optimising, SaysWhyItCannot) {
    write_file(scratch_ / "in_the_way", "");
    up();
    add("c", circuit_);
    EXPECT_TRUE(failed(run({"circuit", "optimise", "other"}), 1, "other"));
    EXPECT_TRUE(failed(run({"circuit", "optimise", "c", scratch_ / "absent.wtns"}), 2, "absent.wtns"));
    fs::rename(scratch_ / "in_the_way", cluster_ / "state/derived");
    EXPECT_TRUE(failed(run({"circuit", "optimise", "c"}), 1, "was not derived"));
    expect_a_proof();
    kill_cluster();
    configure("precompute: false\n");
    up();
    EXPECT_TRUE(failed(run({"circuit", "optimise", "c"}), 1, "precompute: false"));
    EXPECT_THAT(cached(), IsEmpty());
}

}  // namespace
}  // namespace millrace::testing
