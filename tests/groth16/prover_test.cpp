#include "common/verifier/verifier.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/groth16/assembly.hpp"
#include "tests/support/bellman_proof.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/exact_proof.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

class ProverTest : public ::testing::Test {
protected:
    std::unique_ptr<Backend> backend = make_cpu_backend();

    LoadedCase load(const std::string& name) {
        return {*backend, data_path("edge/" + name + "/circuit.zkey"), data_path("edge/" + name + "/witness.wtns")};
    }
};

TEST_F(ProverTest, WithoutBlindingGivesTheExactProofOfEveryCase) {
    on_every_cpu_path([&] {
        for (const auto& folder : proving_cases()) expect_exact_proof(*backend, folder);
    });
}

TEST_F(ProverTest, PlainVectorsGiveTheSameProofs) {
    for (const auto& folder : proving_cases()) expect_exact_proof(*backend, folder, VectorForm::plain);
}

TEST_F(ProverTest, RandomBlindingIsRepeatableAndEveryBitOfItChangesEveryPoint) {
    LoadedCase circuit = load("multidim_bls");
    const Blinding blinding{Blinding::Kind::random, {1, 2, 3, ~Limb{0}}, {}};
    const ProofOutcome first = circuit.prove(blinding);
    EXPECT_TRUE(first.valid);
    EXPECT_EQ(circuit.prove(blinding).proof, first.proof);
    for (Scalar Blinding::*half : {&Blinding::r, &Blinding::s}) {
        Blinding other = blinding;
        (other.*half).limb[3] ^= Limb{1} << 63;
        const ProofOutcome second = circuit.prove(other);
        EXPECT_TRUE(second.valid);
        const auto x = first.proof.as<Bls12381>(), y = second.proof.as<Bls12381>();
        EXPECT_TRUE(x.a != y.a && x.b != y.b && x.c != y.c);
    }
}

TEST_F(ProverTest, AGivenRAndSShiftAAndBByThoseMultiplesOfDelta) {
    LoadedCase circuit = load("multidim_bn");
    const MappedFile file(data_path("edge/multidim_bn/circuit.zkey"));
    const auto key = read_proving_key<Bn254>(file);
    const Scalar r{5, 6, 7, 8}, s{9, 10, 11, 12};
    const auto bare = circuit.prove({Blinding::Kind::given}).proof.as<Bn254>();
    const ProofOutcome outcome = circuit.prove({Blinding::Kind::given, r, s});
    EXPECT_TRUE(outcome.valid);
    EXPECT_EQ(outcome.proof.as<Bn254>().a, (multiply(key.delta1, r) + bare.a).to_affine());
    EXPECT_EQ(outcome.proof.as<Bn254>().b, (multiply(key.verifying_key.delta, s) + bare.b).to_affine());
    EXPECT_THROW(circuit.prove({Blinding::Kind::given, Bn254::Fr::modulus(), s}), Error);
}

TEST_F(ProverTest, AWrongWitnessOrADamagedKeyGivesNoValidProof) {
    const auto good = data_path("edge/one_constraint_bn");
    EXPECT_FALSE(LoadedCase(*backend, good / "circuit.zkey", data_path("bad/unsatisfied.wtns")).prove({}).valid);
    EXPECT_FALSE(LoadedCase(*backend, data_path("bad/bitflip_H.zkey"), good / "witness.wtns").prove({}).valid);
}

TEST_F(ProverTest, RefusesAPartitionOfAnotherSize) {
    const MappedFile file(data_path("edge/one_constraint_bn/circuit.zkey"));
    const auto prover = make_prover(*backend, read_proving_key<Bn254>(file));
    const std::vector<Scalar> four(4, Scalar{1}), five(5, Scalar{1});
    EXPECT_THROW(prover->prove(HeapPartition(Bn254::Fr::modulus(), five, four, four).view, {}, [] {}), Error);
    EXPECT_THROW(prover->prove(HeapPartition(Bn254::Fr::modulus(), four, five, five).view, {}, [] {}), Error);
}

TEST(Assembler, BlindsAProofWhoseAIsInfinity) {
    // Every point of this key is the generator, so a proof is valid when a b = 1 + ic + c, in logarithms.
    const ProvingKey<Bn254> key{.verifying_key = {Bn254::g1, Bn254::g2, Bn254::g2, Bn254::g2, {Bn254::g1}},
                                .beta1 = Bn254::g1,
                                .delta1 = Bn254::g1};
    const auto minus_one = G1<Bn254>::from_affine(-Bn254::g1);
    const Proof<Bn254> proof = Assembler<Bn254>(key).assemble({.a = minus_one, .c = minus_one.doubled()}, {});
    EXPECT_FALSE(proof.a.is_infinity());
    EXPECT_TRUE(PreparedVerifyingKey<Bn254>(key.verifying_key).verify(proof, {}));
}

TEST(Prover, GivesBellpersonsBytesOnEveryCpuPath) {
    const auto backend = make_cpu_backend();
    for (const auto& folder : bellman_cases()) {
        const bool is_large = partition_suffixes(folder).size() > 1;
        BellmanCase(*backend, folder).expect_exact_proofs(VectorForm::plain);
        if (is_large && std::getenv("MILLRACE_SLOW_TESTS") == nullptr) continue;
        on_every_cpu_path([&] { BellmanCase(*backend, folder).expect_exact_proofs(); });
    }
    BellmanCase(*backend, data_path("bellman/sparse"), "extra/zero-coeffs.r1cs").expect_exact_proofs();
}

TEST(Prover, BlindsAParamsProofAtRandomAndRejectsAWrongWitness) {
    const auto backend = make_cpu_backend();
    BellmanCase mimc(*backend, data_path("bellman/mimc"));
    std::string witness = read_file(data_path("bellman/mimc/witness.wtns"));
    EXPECT_TRUE(mimc.prove(file_with(witness), {Blinding::Kind::random, {1}, {2}}).valid);
    witness[witness.size() - sizeof(Scalar)] ^= 1;
    EXPECT_FALSE(mimc.prove(file_with(witness), mimc.given_blinding()).valid);
}

}  // namespace
}  // namespace millrace::testing
