#include "tests/client/fixture.hpp"

namespace millrace::testing {
namespace {

class GoPackage : public Library {
protected:
    /// `more_keys` is a pattern for outside cases, which need not exist.
    void expect_tests_to_pass(const std::string& which, const std::string& more_keys) {
        const std::string source = MILLRACE_SOURCE_DIR, libraries = own_folder() / "../../lib";
        Words words{"-C",
                    source + "/client/go",
                    fmt::format("PATH={}:{}", bin_.string(), std::getenv("PATH")),
                    "MILLRACE_DIR=" + cluster_.string(),
                    "CUDA_VISIBLE_DEVICES=",
                    "CGO_CFLAGS=-I" + source + "/client/include",
                    "CGO_LDFLAGS=-L" + libraries,
                    "LD_LIBRARY_PATH=" + libraries,
                    "GOCACHE=" + (own_folder() / "../go").string(),
                    "GOPATH=" + (scratch_ / "go").string(),
                    "MORE_KEYS=" + outside_case_path("gnark/" + more_keys).string(),
                    "go",
                    "test",
                    "-count=1",
                    "-v",
                    "-run",
                    which};
        const Outcome outcome = Process("/usr/bin/env", words, environment_).finish();
        EXPECT_TRUE(succeeded(outcome)) << outcome.out;
        EXPECT_THAT(outcome.out, ::testing::HasSubstr("--- PASS"));
    }
    void SetUp() override {
        if (!std::string_view(MILLRACE_SANITIZE).empty())
            GTEST_SKIP() << "Go cannot load a library that has sanitizers";
    }
};

TEST_F(GoPackage, ProvesThroughARunningCluster) {
    up();
    // The package's tests use this name too, and so try the derived key.
    ASSERT_TRUE(succeeded(run({"circuit", "add", "commit2_bn-pk.raw", data_path("gnark/commit2_bn/pk.raw"), "--vkey",
                               data_path("gnark/commit2_bn/vk.compressed")})));
    EXPECT_THAT(run({"circuit", "optimise", "commit2_bn-pk.raw"}).out, ::testing::HasSubstr("the key is derived"));
    expect_tests_to_pass(".", "*/pk.*");
}

TEST_F(GoPackage, GivesTheSameProofsOnTheEmulator) {
    use_fake_gpu("emulated_gpu");
    up();
    expect_tests_to_pass("GnarksOwn", "*/pk.dump");
}

TEST_F(GoPackage, StartsItsOwnClusterIfNoneRuns) { expect_tests_to_pass("AtOnce", "none"); }

TEST_F(Library, RefusesCommitmentsThatDoNotFitTheKey) {
    connect();
    const fs::path key = data_path("gnark/commit2_bn/pk.raw"), vkey = data_path("gnark/commit2_bn/vk.raw");
    ASSERT_TRUE(succeeded(run({"circuit", "add", "g", key, "--vkey", vkey})));
    const auto circuit = make<millrace_circuit>(millrace_open_circuit, handle_.get(), "g");
    millrace_circuit_info info{.size = sizeof(info)};
    check(millrace_describe_circuit(circuit.get(), &info));
    ASSERT_EQ(std::tuple(info.key_format, info.wires, info.commitments), std::tuple(int{MILLRACE_KEY_GNARK}, 258U, 2U));

    Scalars values(info.wires, Scalar{1});
    std::array<millrace_commitment, 2> points{};
    Scalar value;
    const auto commit = [&](std::uint64_t earlier, std::uint64_t count) {
        return millrace_commit_wires(circuit.get(), 0, earlier, values.data(), 0, count, MILLRACE_FOREVER, -1,
                                     points.data(), &value);
    };
    EXPECT_EQ(commit(1, info.committed - 1), MILLRACE_OK);
    EXPECT_TRUE(gives(commit(1, info.committed), MILLRACE_INVALID, "no commitment to"));

    const auto job = make<millrace_job>(millrace_produce, circuit.get(), 1, nullptr);
    const auto lease = make<millrace_lease>(millrace_lease_partition, job.get(), 0, 153, nullptr, MILLRACE_FOREVER);
    const std::vector<std::uint64_t> apart(info.committed + 2, 200);
    const auto write = [&](std::size_t count) {
        return millrace_write_committed_witness(lease.get(), values.data(), values.size(), apart.data(), count, 0,
                                                points.data());
    };
    EXPECT_TRUE(gives(write(apart.size() - 1), MILLRACE_INVALID, "belong to commitments"));
    EXPECT_TRUE(gives(write(apart.size()), MILLRACE_INVALID, "twice"));
}

}  // namespace

}  // namespace millrace::testing
