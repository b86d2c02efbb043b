#include "common/verifier/verifier.hpp"

#include <gtest/gtest.h>

#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {
namespace {

template <class Curve>
struct Claim {
    explicit Claim(const std::filesystem::path& folder)
        : key(read_verifying_key_json<Curve>(MappedFile(folder / "vkey.json"))),
          proof(read_proofs_json<Curve>(MappedFile(folder / "proof_r0_s0.json")).at(0)),
          publics(read_publics_json(MappedFile(folder / "public.json")).at(0)) {}

    [[nodiscard]] bool holds() const { return PreparedVerifyingKey<Curve>(key).verify(proof, publics); }

    VerifyingKey<Curve> key;
    Proof<Curve> proof;
    std::vector<Scalar> publics;
};

template <class Curve>
void expect_only_the_true_claim(const Claim<Curve>& claim) {
    EXPECT_TRUE(claim.holds());
    EXPECT_EQ(first_bad_point(claim.key), std::nullopt);
    const auto holds_after = [&](auto change) {
        Claim<Curve> changed = claim;
        change(changed);
        return changed.holds();
    };
    EXPECT_FALSE(holds_after([](auto& c) { c.proof.a = -c.proof.a; }));
    EXPECT_FALSE(holds_after([](auto& c) { c.proof.b = Curve::g2; }));
    EXPECT_FALSE(holds_after([](auto& c) { c.proof.c = Curve::g1; }));
    EXPECT_FALSE(holds_after([](auto& c) { c.proof = {}; }));
    EXPECT_FALSE(holds_after([](auto& c) { c.publics.emplace_back(); }));
    if (claim.publics.empty()) return;
    // Real keys exist whose IC has a point at infinity, and which therefore do not bind that signal.
    EXPECT_EQ(holds_after([](auto& c) { c.publics.back().limb[0] ^= 1; }), claim.key.ic.back().is_infinity());
    EXPECT_FALSE(holds_after([](auto& c) { c.publics.back().add(Curve::Fr::modulus()); }));
}

TEST(Verifier, AcceptsWhatSnarkjsAcceptsAndNothingNearIt) {
    for (const auto& folder : proving_cases()) {
        SCOPED_TRACE(folder.filename());
        with_curve(read_verifying_key_curve(MappedFile(folder / "vkey.json")),
                   [&]<class Curve>(Curve) { expect_only_the_true_claim(Claim<Curve>(folder)); });
    }
}

TEST(Verifier, RefusesAPointOutsideTheSubgroupThoughItPairsTheSame) {
    Claim<Bls12381> claim(data_path("edge/one_constraint_bls"));
    const G1Affine<Bls12381> of_order_three{{}, Bls12381::Fp::from_u64(2)};
    claim.proof.c = (G1<Bls12381>::from_affine(claim.proof.c) + of_order_three).to_affine();
    ASSERT_TRUE(claim.proof.c.is_on_curve(Bls12381::b1));
    EXPECT_EQ(first_bad_point(claim.proof), "pi_c");
    EXPECT_FALSE(claim.holds());
}

TEST(Verifier, RefusesAKeyOfZerosThoughItsEquationHolds) {
    const VerifyingKey<Bn254> zeros{.ic = {{}}};
    EXPECT_EQ(first_bad_point(zeros), "vk_alpha_1");
    EXPECT_FALSE(PreparedVerifyingKey<Bn254>(zeros).verify({}, {}));
}

TEST(Verifier, NamesAKeyPointOffTheCurve) {
    Claim<Bn254> claim(data_path("edge/one_constraint_bn"));
    claim.key.ic[1].x += Bn254::Fp::one();
    EXPECT_EQ(first_bad_point(claim.key), "IC[1]");
    EXPECT_FALSE(claim.holds());
}

}  // namespace
}  // namespace millrace::testing
