#include "synth_worker/synthesis/diagnosis.hpp"

#include "common/algebra/bigint.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/sample.hpp"

namespace millrace::testing {
namespace {

std::function<void()> checking(const std::string& r1cs, const std::string& witness, const std::string& key) {
    return [=] { check_witness_satisfies(file_with(r1cs), file_with(witness), file_with(key)); };
}

TEST(Diagnosis, FindsNothingWrongWithAGoodCase) {
    for (const auto& folder : proving_cases()) {
        const MappedFile key(folder / "circuit.zkey"), witness(folder / "witness.wtns");
        EXPECT_NO_THROW(check_key_points(key)) << folder;
        if (std::filesystem::exists(folder / "circuit.r1cs")) {
            EXPECT_NO_THROW(check_witness_satisfies(MappedFile(folder / "circuit.r1cs"), witness, key)) << folder;
        }
    }
}

TEST(Diagnosis, NamesTheFirstViolatedConstraint) {
    EXPECT_TRUE(
        fails_with(Fault::job, "does not satisfy constraint 0",
                   checking(sample("circuit.r1cs"), sample("unsatisfied.wtns", "bad"), sample("circuit.zkey"))));

    // A chain of squares from wire 2 on: constraint i makes wire i + 3, and the next one uses it.
    const std::string chain = "edge/pow2_exact_bls";
    Sections witness(sample("witness.wtns", chain));
    witness[2] = patched(witness[2], 100 * sizeof(Scalar), Scalar{5});
    EXPECT_TRUE(fails_with(Fault::job, "constraint 97 of the-file (counting from 0). In all it violates 2 of",
                           checking(sample("circuit.r1cs", chain), witness.joined(), sample("circuit.zkey", chain))));
}

TEST(Diagnosis, BlamesAnotherCircuitsR1csAndNotTheWitness) {
    const auto with_r1cs = [](const std::string& r1cs) {
        return checking(r1cs, sample("witness.wtns"), sample("circuit.zkey"));
    };
    EXPECT_TRUE(fails_with(Fault::input, "24 wires, not 4", with_r1cs(sample("circuit.r1cs", "edge/multidim_bn"))));
    EXPECT_TRUE(fails_with(Fault::input, "its curve", with_r1cs(sample("circuit.r1cs", "edge/one_constraint_bls"))));
    Sections same_sizes(sample("circuit.r1cs"));
    same_sizes[2] = patched(same_sizes[2], 8, Scalar{2});
    EXPECT_TRUE(fails_with(Fault::input, "their constraints differ", with_r1cs(same_sizes.joined())));
}

TEST(Diagnosis, NamesTheFirstKeyPointOffItsCurve) {
    constexpr std::size_t g1_bytes = 64, g2_bytes = 128, header_points = 84;
    const std::tuple<std::uint32_t, std::size_t, const char*> changes[] = {
        {2, header_points, "alpha1"},
        {2, header_points + 3 * g1_bytes + 2 * g2_bytes, "delta2"},
        {3, g1_bytes, "point 1 of its IC section"},
        {5, 3 * g1_bytes, "point 3 of its A section"},
        {6, 0, "point 0 of its B1 section"},
        {7, 2 * g2_bytes, "point 2 of its B2 section"},
        {8, g1_bytes, "point 1 of its L section"},
        {9, 2 * g1_bytes, "point 2 of its H section"},
    };
    for (const auto& [section, offset, words] : changes) {
        Sections key(sample("circuit.zkey"));
        key[section][offset] ^= 1;
        key[9].back() ^= 1;
        EXPECT_TRUE(fails_with(Fault::input, words, [&] { check_key_points(file_with(key.joined())); }));
    }
}

TEST(Diagnosis, TellsABadWitnessFromABadParams) {
    const std::string r1cs = sample("circuit.r1cs", "bellman/cubic");
    std::string witness = sample("witness.wtns", "bellman/cubic"), key = sample("circuit.params", "bellman/cubic");
    EXPECT_NO_THROW(checking(r1cs, witness, key)());
    EXPECT_NO_THROW(check_key_points(file_with(key)));
    witness[witness.size() - sizeof(Scalar)] ^= 1;
    EXPECT_TRUE(fails_with(Fault::job, "does not satisfy constraint", checking(r1cs, witness, key)));
    key.back() ^= 1;
    EXPECT_TRUE(fails_with(Fault::input, "point 1 of its B2 array", [&] { check_key_points(file_with(key)); }));
}

}  // namespace
}  // namespace millrace::testing
