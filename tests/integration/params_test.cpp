// bellperson's files, through the commands.
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

class ParamsCommands : public Programs {
protected:
    static Case bellman(const std::string& name) {
        const fs::path folder = data_path("bellman") / name;
        return {folder / "circuit.params", folder / "witness.wtns", folder / "circuit.r1cs", folder / "circuit.vk"};
    }

    [[nodiscard]] Outcome prove_with_r1cs(const Case& circuit) const {
        return run({"prove", circuit.key, circuit.witness, proof_, publics_, "--r1cs", circuit.r1cs});
    }

    /// A copy with one bit changed.
    [[nodiscard]] fs::path flipped(const fs::path& file, std::size_t bytes_from_end) const {
        std::string content = read_file(file);
        content[content.size() - bytes_from_end] ^= 1;
        write_file(scratch_ / file.filename(), content);
        return scratch_ / file.filename();
    }
};

TEST_F(ParamsCommands, ProveWritesFreshlyBlindedProofsOf192Bytes) {
    const Case sparse = bellman("sparse");
    ASSERT_TRUE(succeeded(prove_with_r1cs(sparse)));
    const std::string first = read_file(proof_);
    EXPECT_EQ(first.size(), 192);
    ASSERT_TRUE(succeeded(prove_with_r1cs(sparse)));
    EXPECT_NE(read_file(proof_), first);
    EXPECT_TRUE(outputs_verify(sparse));
}

TEST_F(ParamsCommands, ProveNamesTheCauseOfEveryBadFileAndWritesNothing) {
    const Case mimc = bellman("mimc");
    EXPECT_TRUE(failed(run({"prove", mimc.key, mimc.witness, proof_, publics_}), 2, "--r1cs"));
    EXPECT_TRUE(failed(prove_with_r1cs({mimc.vkey, mimc.witness, mimc.r1cs}), 2, "is a verifying key"));
    EXPECT_TRUE(failed(prove_with_r1cs({mimc.key, mimc.witness, bellman("cubic").r1cs}), 2, "does not match"));
    EXPECT_TRUE(
        failed(prove_with_r1cs({flipped(mimc.key, 1), mimc.witness, mimc.r1cs}), 2, "point 322 of its B2 array"));
    EXPECT_TRUE(
        failed(prove_with_r1cs({mimc.key, flipped(mimc.witness, 32), mimc.r1cs}), 1, "does not satisfy constraint"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(ParamsCommands, SetupWritesAKeyWithTheSectionsOfBellpersonsAndItsVk) {
    Case sparse = bellman("sparse");
    const std::uintmax_t size = fs::file_size(sparse.key);
    sparse.key = scratch_ / "ours.params";
    sparse.vkey = scratch_ / "ours.vk";
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", sparse.r1cs, sparse.key})));
    EXPECT_EQ(fs::file_size(sparse.key), size);
    ASSERT_TRUE(succeeded(prove_with_r1cs(sparse)));
    EXPECT_TRUE(outputs_verify(sparse));
    EXPECT_TRUE(failed(run({"setup", "--insecure", tiny_.r1cs, sparse.key}), 2, "always on BLS12-381"));
}

TEST_F(ParamsCommands, NoOutputOverwritesAKey) {
    const fs::path key = scratch_ / "key.params";
    fs::copy_file(bellman("cubic").key, key);
    EXPECT_TRUE(failed(run({"prove", tiny_.key, tiny_.witness, key, publics_}), 2, "would overwrite a .params"));
    EXPECT_TRUE(failed(run({"export", "vkey", tiny_.key, key}), 2, "would overwrite a .params"));
    EXPECT_EQ(read_file(key), read_file(bellman("cubic").key));
}

TEST_F(ParamsCommands, AClusterJoinsPartitionsAndAnExportedKeyVerifiesThem) {
    Case mimc = bellman("mimc");
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "mimc", mimc.key, "--r1cs", mimc.r1cs})));
    ASSERT_TRUE(succeeded(result(submit({"mimc", mimc.witness, mimc.witness, mimc.witness}))));
    EXPECT_EQ(fs::file_size(proof_), 3 * 192);
    mimc.vkey = scratch_ / "vkey.json";
    ASSERT_TRUE(succeeded(run({"export", "vkey", mimc.key, mimc.vkey})));
    EXPECT_TRUE(outputs_verify(mimc));
}

}  // namespace
}  // namespace millrace::testing
