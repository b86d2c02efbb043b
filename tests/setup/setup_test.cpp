#include "cli/setup/setup.hpp"

#include <unistd.h>

#include "cli/setup/fixed_base.hpp"
#include "common/algebra/curves.hpp"
#include "common/os/child_process.hpp"
#include "common/proof_files/verify_files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

struct Keys {
    std::string zkey, vkey;
};

Keys make_keys(const std::filesystem::path& r1cs, std::optional<std::uint64_t> seed) {
    const ScratchFolder folder;
    OutputFile file(folder / "key");
    const std::string vkey = write_insecure_key(MappedFile(r1cs), file, seed);
    file.commit();
    return {read_file(folder / "key"), vkey};
}

int snarkjs(const std::vector<std::string>& arguments) {
    return ChildProcess({MILLRACE_SNARKJS, arguments, {-1, -1, STDERR_FILENO}}).wait().code;
}

TEST(FixedBase, AgreesWithPlainMultiplicationForEveryWindowSize) {
    using Fr = Bls12381::Fr;
    Random random(1);
    // With the modulus itself, the last window cancels the sum of the others.
    std::vector<Scalar> scalars{Scalar{0}, Scalar{1}, Scalar{~0ULL, ~0ULL}, Fr::modulus() - Scalar{1}, Fr::modulus()};
    for (int i = 0; i < 20; ++i) scalars.push_back(random_element<Fr>(random).to_int());
    for (const std::uint64_t expected_count : {0, 10, 100, 1000, 30000}) {
        const auto multiples = FixedBase(Bls12381::g1, expected_count).multiples(scalars);
        for (std::size_t i = 0; i < scalars.size(); ++i) {
            EXPECT_TRUE(multiples[i] == multiply(Bls12381::g1, scalars[i]).to_affine()) << expected_count << ", " << i;
        }
    }
}

TEST(Setup, WritesTheSizesAndMatricesThatSnarkjsDoes) {
    for (const auto& entry : std::filesystem::directory_iterator(data_path("edge"))) {
        SCOPED_TRACE(entry.path());
        Sections ours(make_keys(entry.path() / "circuit.r1cs", 1).zkey),
            theirs(read_file(entry.path() / "circuit.zkey"));
        EXPECT_TRUE(ours[4] == theirs[4]);
        for (std::uint32_t id = 1; id < 10; ++id) EXPECT_EQ(ours[id].size(), theirs[id].size()) << id;
    }
}

TEST(Setup, RepeatsAKeyOnlyForTheSameSeed) {
    const auto r1cs = data_path("edge/one_constraint_bn/circuit.r1cs");
    EXPECT_TRUE(make_keys(r1cs, 5).zkey == make_keys(r1cs, 5).zkey);
    EXPECT_NE(make_keys(r1cs, 5).vkey, make_keys(r1cs, 6).vkey);
    EXPECT_NE(make_keys(r1cs, {}).vkey, make_keys(r1cs, {}).vkey);
}

TEST(Setup, MakesKeysThatSnarkjsProvesWithAndExports) {
    if (access(MILLRACE_SNARKJS, X_OK) != 0) GTEST_SKIP() << "snarkjs is not installed; `make test` installs it";
    for (const char* name : {"edge/pow2_plus1_bn", "edge/multidim_bls"}) {
        SCOPED_TRACE(name);
        const ScratchFolder folder;
        const Keys keys = make_keys(data_path(name) / "circuit.r1cs", {});
        write_file(folder / "key", keys.zkey);
        ASSERT_EQ(snarkjs({"groth16", "prove", folder / "key", data_path(name) / "witness.wtns", folder / "proof",
                           folder / "public"}),
                  0);
        ASSERT_EQ(snarkjs({"zkey", "export", "verificationkey", folder / "key", folder / "vkey"}), 0);
        EXPECT_EQ(read_file(folder / "vkey") + '\n', keys.vkey);
        EXPECT_EQ(snarkjs({"groth16", "verify", folder / "vkey", folder / "public", folder / "proof"}), 0);
        EXPECT_FALSE(
            verify_files(file_with(keys.vkey), MappedFile(folder / "public"), MappedFile(folder / "proof")).fault);
    }
}

}  // namespace
}  // namespace millrace::testing
