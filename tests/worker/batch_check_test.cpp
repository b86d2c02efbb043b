#include "gpu_worker/kzg/batch_check.hpp"

#include <gtest/gtest.h>

namespace millrace {
namespace {

template <class Curve>
void expect_only_right_commitments_to_pass() {
    using Fr = typename Curve::Fr;
    const Fr tau = Fr::from_u64(0x1234567).inverse();
    std::vector<G1Affine<Curve>> points;
    for (Fr exponent = Fr::one(); points.size() < 9; exponent *= tau)
        points.push_back(multiply(Curve::g1, exponent.to_int()).to_affine());
    const KzgSetup<Curve> setup{.points = UnalignedSpan<G1Affine<Curve>>(points)};

    // With tau known, a commitment is the generator times the polynomial's value there.
    BatchView batch{.lengths = {9, 1, 4}};
    std::vector<Scalar> scalars;
    std::vector<G1Affine<Curve>> commitments;
    for (const std::uint32_t length : batch.lengths) {
        Fr value{};
        for (std::uint32_t i = 0; i < length; ++i) {
            const Fr scalar = -Fr::from_u64(scalars.size() + 2).inverse();
            scalars.push_back(scalar.to_int());
            value += scalar * power(tau, i);
        }
        commitments.push_back(multiply(Curve::g1, value.to_int()).to_affine());
    }
    batch.pieces = {std::span(scalars).first(5), std::span(scalars).subspan(5)};

    const BatchCheck<Curve> check(batch);
    EXPECT_TRUE(check.holds(setup, commitments));
    for (std::size_t index = 0; index < commitments.size(); ++index) {
        auto wrong = commitments;
        std::swap(wrong[index], wrong[(index + 1) % wrong.size()]);
        EXPECT_FALSE(check.holds(setup, wrong));
        wrong = commitments;
        wrong[index] = -wrong[index];
        EXPECT_FALSE(check.holds(setup, wrong));
    }
    scalars[3] = Fr::modulus();
    EXPECT_THROW(BatchCheck<Curve>{batch}, Error);
}

TEST(BatchCheck, PassesRightCommitmentsAndNotSwappedOrNegatedOnes) {
    expect_only_right_commitments_to_pass<Bn254>();
    expect_only_right_commitments_to_pass<Bls12381>();
}

TEST(BatchCheck, RefusesACommitmentOrASetupThatIsOffByAPointOfOrderThree) {
    using Curve = Bls12381;
    const G1Affine<Curve> of_order_three{Curve::Fp::zero(), Curve::Fp::from_u64(2)};
    ASSERT_TRUE(multiply(of_order_three, BigInt<1>{3}).is_infinity());
    const std::vector<G1Affine<Curve>> right{Curve::g1};
    const std::vector<G1Affine<Curve>> off{(G1<Curve>::from_affine(of_order_three) + Curve::g1).to_affine()};
    const std::vector<Scalar> one{Scalar{1}};
    const BatchView batch{.lengths = {1}, .pieces = {one}};
    const KzgSetup<Curve> setup{.points = UnalignedSpan<G1Affine<Curve>>(right)};
    const KzgSetup<Curve> damaged{.points = UnalignedSpan<G1Affine<Curve>>(off)};

    // A third of all weights cancel the error.
    unsigned setup_blamed = 0;
    for (int round = 0; round < 60; ++round) {
        const BatchCheck<Curve> check(batch);
        EXPECT_TRUE(check.holds(setup, right));
        EXPECT_FALSE(check.holds(setup, off));
        EXPECT_FALSE(check.holds(setup, std::span(&of_order_three, 1)));
        try {
            EXPECT_FALSE(check.holds(damaged, off));
        } catch (const Error& error) {
            setup_blamed += error.fault() == Fault::input ? 1 : 0;
        }
    }
    EXPECT_GT(setup_blamed, 0U);
}

}  // namespace
}  // namespace millrace
