#include <millrace/supraseal.h>

#include <csignal>
#include <future>

#include "common/formats/bellman/compressed_proof.hpp"
#include "tests/client/fixture.hpp"

namespace millrace::testing {
namespace {

class Supraseal : public Library {
protected:
    Supraseal() { ::setenv("MILLRACE_DIR", cluster_.c_str(), 1); }
    ~Supraseal() override {
        drop_SRS(&srs_);
        ::unsetenv("MILLRACE_DIR");
    }

    static std::string text_of(supraseal_error error) {
        std::string text = error.code == 0 ? "" : fmt::format("{}: {}", error.code, error.message);
        std::free(error.message);
        return text;
    }

    static const supraseal_scalar* limbs(const Scalar& value) {
        return reinterpret_cast<const supraseal_scalar*>(&value);
    }

    static supraseal_assignment assignment_of(const Vectors& vectors) {
        const auto& values = vectors.values;
        const std::size_t aux = values[0].size() - vectors.inputs;
        return {{vectors.densities[0].data(), aux},
                {vectors.densities[1].data(), vectors.inputs},
                {vectors.densities[2].data(), aux},
                limbs(values[1][0]),
                limbs(values[2][0]),
                limbs(values[3][0]),
                vectors.rows,
                limbs(values[0][0]),
                vectors.inputs,
                limbs(values[0][vectors.inputs]),
                aux};
    }

    static std::string compress(const supraseal_proof& proof) {
        const auto* bytes = reinterpret_cast<const std::uint8_t*>(&proof);
        return proofs_to_compressed(std::array{ProofBytes{CurveId::bls12_381, {bytes, bytes + sizeof(proof)}}});
    }

    /// The last proof, or the error.
    std::string prove_copies(const Vectors& vectors, std::size_t count) {
        const std::vector assignments(count, assignment_of(vectors));
        const Scalars r(count, vectors.blinding[0]), s(count, vectors.blinding[1]);
        std::vector<supraseal_proof> proofs(count);
        const std::string error = text_of(
            generate_groth16_proofs_c(assignments.data(), count, limbs(r[0]), limbs(s[0]), proofs.data(), &srs_));
        return error.empty() ? compress(proofs.back()) : error;
    }

    std::string load(const fs::path& key) { return text_of(create_SRS(&srs_, key.c_str(), false)); }

    supraseal_srs srs_{};
    const Vectors vectors_{sparse_.folder, true};
    const fs::path params_ = sparse_.folder / "circuit.params";
};

TEST_F(Supraseal, GivesBellpersonsProofsWithRoomForOnePartitionAtTheOperatorsPriority) {
    EXPECT_THAT(load(params_), ::testing::StartsWith("3: no cluster is running"));
    configure("segment_size: 256MiB\nmemory_budget: 500MiB\n");
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "winning", params_, "--priority", "critical"})));
    EXPECT_THAT(load("absent.params"), ::testing::StartsWith("1: cannot read absent.params"));
    fs::copy_file(params_, scratch_ / "copy.params");
    ASSERT_EQ(load(scratch_ / "copy.params"), "");
    supraseal_srs clone = clone_SRS(&srs_);
    evict_SRS(&clone);
    drop_SRS(&clone);
    drop_SRS(nullptr);

    EXPECT_EQ(prove_copies(vectors_, 3), vectors_.proof);
    EXPECT_EQ(status().circuits.size(), 1U);
    up_->signal(SIGTERM);
    EXPECT_THAT(std::exchange(up_, nullptr)->finish().err, ::testing::HasSubstr("partitions=3,priority=critical"));
    EXPECT_THAT(prove_copies(Vectors(data_path("bellman/cubic"), true), 1),
                ::testing::HasSubstr("has 2 inputs and 3 aux"));
}

TEST_F(Supraseal, CuzksCallerMayFreeEverythingOnceStartReturns) {
    use_fake_gpu();
    up();
    ASSERT_EQ(load(params_), "");
    set_fault("stall");
    void* gpu_mutex = create_gpu_mutex();
    std::array<void*, 2> pending{};
    for (void*& handle : pending) {
        Vectors own = vectors_;
        const supraseal_assignment assignment = assignment_of(own);
        ASSERT_EQ(text_of(generate_groth16_proofs_start_c(&assignment, 1, limbs(own.blinding[0]),
                                                          limbs(own.blinding[1]), &srs_, gpu_mutex, 0, &handle)),
                  "");
        for (Scalars& vector : own.values) std::fill(vector.begin(), vector.end(), Scalar{7});
    }
    destroy_gpu_mutex(gpu_mutex);
    destroy_pending_proof(pending[1]);
    EXPECT_EQ(status().load.failed_jobs, 1U);
    set_fault("none");
    supraseal_proof proof{};
    ASSERT_EQ(text_of(finalize_groth16_proof_c(pending[0], &proof)), "");
    EXPECT_EQ(compress(proof), vectors_.proof);
    EXPECT_TRUE(leases_end());
}

TEST_F(Supraseal, AProofOutlastsARestartOfTheCoordinator) {
    use_fake_gpu();
    up();
    ASSERT_EQ(load(params_), "");
    set_fault("stall");
    auto proof = std::async(std::launch::async, [&] { return prove_copies(vectors_, 1); });
    EXPECT_TRUE(eventually([&] { return count("stalled") == 1; }));
    ::kill(status().coordinator_pid, SIGKILL);
    set_fault("none");
    EXPECT_EQ(proof.get(), vectors_.proof);
}

class Rapidsnark : public Programs {
protected:
    Process call(const Case& circuit, const Words& more = {}) {
        Words arguments{circuit.key, circuit.witness, proof_, publics_};
        arguments.insert(arguments.end(), more.begin(), more.end());
        environment_.push_back("MILLRACE_DIR=" + cluster_.string());
        return {own_folder() / "rapidsnark_caller", arguments, environment_};
    }
};

TEST_F(Rapidsnark, ItsCallersUseTheRunningCluster) {
    up();
    const Outcome outcome = call(tiny_).finish();
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out + outcome.err, "");
    EXPECT_THAT(read_file(proof_), ::testing::EndsWith(R"(,"1"],"protocol":"groth16"})"));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_GT(status().load.proved_jobs, 0U);
    EXPECT_EQ(status().circuits.size(), 1U);

    Case wrong = tiny_;
    wrong.witness = data_path("bad/unsatisfied.wtns");
    EXPECT_TRUE(failed(call(wrong).finish(), 1, "does not satisfy"));
    wrong.witness = data_path("bellman/mimc/witness.wtns");
    EXPECT_TRUE(failed(call(wrong).finish(), 3, "the witness has 647 values"));
    wrong.key = tiny_.witness;
    EXPECT_TRUE(failed(call(wrong).finish(), 1, "is not a .zkey"));
}

TEST_F(Rapidsnark, ItsCallersCanVerify) {
    environment_.push_back("VERIFICATION_KEY=" + read_file(tiny_.vkey));
    const Outcome outcome = call(tiny_).finish();
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out, "verified\n");
}

TEST_F(Rapidsnark, AWitnessNeverReachesTheDiskAndItsCallOutlastsARestart) {
    use_fake_gpu();
    up();
    set_fault("stall");
    Process caller = call(tiny_);
    ASSERT_TRUE(eventually([&] { return count("stalled") == 1; }));
    EXPECT_TRUE(fs::is_empty(cluster_ / "state/inputs"));
    ::kill(status().coordinator_pid, SIGKILL);
    ASSERT_TRUE(eventually([&] { return count("stalled") == 2; }));
    set_fault("none");
    ASSERT_TRUE(succeeded(caller.finish()));
    EXPECT_TRUE(outputs_verify(tiny_));

    // Nobody could collect the result of a caller that has died.
    set_fault("stall");
    const unsigned stalls = count("stalled");
    Process doomed = call(tiny_);
    ASSERT_TRUE(eventually([&] { return count("stalled") > stalls; }));
    doomed.signal(SIGKILL);
    EXPECT_TRUE(eventually([&] { return status().load.unfinished_jobs == 0; }));
    set_fault("none");
}

TEST_F(Rapidsnark, WithoutOneAPrivateClusterOutlivesItsThreadIsReplacedIfKilledAndDiesWithTheCaller) {
    Process caller = call(tiny_, {"again"});
    std::vector<pid_t> cluster;
    for (const bool is_last : {false, true}) {
        const std::string stat = fmt::format("/proc/{}/stat", caller.pid());
        ASSERT_TRUE(
            eventually([&] { return !is_running(caller.pid()) || read_file(stat).find(") T") != std::string::npos; }));
        ASSERT_TRUE(is_running(caller.pid())) << caller.finish().err;
        EXPECT_TRUE(outputs_verify(tiny_));
        const auto ups = children_of(caller.pid());
        ASSERT_EQ(ups.size(), 1U);
        cluster = children_of(ups[0]);
        EXPECT_GE(cluster.size(), 3U);
        cluster.push_back(ups[0]);

        ::kill(is_last ? caller.pid() : ups[0], SIGKILL);
        EXPECT_TRUE(eventually([&] { return std::none_of(cluster.begin(), cluster.end(), is_running); }));
        caller.signal(SIGCONT);
    }
    EXPECT_FALSE(fs::exists(cluster_));
}

TEST_F(Rapidsnark, APrivateClusterThatCannotStartSaysWhy) {
    set_config("no_such_key: 1\n");
    EXPECT_TRUE(failed(call(tiny_).finish(), 1, "no_such_key"));
}

}  // namespace
}  // namespace millrace::testing
