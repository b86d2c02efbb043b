#include "common/algebra/pairing.hpp"

#include <gtest/gtest.h>

#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

template <class Curve>
class PairingTest : public ::testing::Test {
protected:
    using P = Pairing<Curve>;
    using Fp = typename Curve::Fp;
    using Fp2 = typename Curve::Fp2;

    Random random{4};

    static typename P::Target pair(const G1Affine<Curve>& left, const G2Affine<Curve>& right) {
        const auto lines = P::prepare(right);
        const typename P::Term term[] = {{left, &lines}};
        return P::final_exponentiation(P::miller_loop(term));
    }

    /// A square root if there is one, since p = 3 (mod 4).
    static Fp root(const Fp& value) { return power(value, Fp::modulus() >> 2) * value; }

    static Fp2 root(const Fp2& value) {
        const Fp real = root((value.c0 + root(value.norm())) * Fp::from_u64(2).inverse());
        return {real, value.c1 * real.doubled().inverse()};
    }

    /// A point of the whole curve, not just of its subgroup.
    template <class F>
    Affine<F> random_point(const F& b) {
        for (;;) {
            const F x = random_element<F>(random);
            const Affine<F> point{x, root(x.square() * x + b)};
            if (point.is_on_curve(b)) return point;
        }
    }
};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(PairingTest, Curves);

TYPED_TEST(PairingTest, IsBilinearAndOfOrderR) {
    using Curve = TypeParam;
    using Fr = typename Curve::Fr;
    const auto base = this->pair(Curve::g1, Curve::g2);
    EXPECT_NE(base, base.one());
    EXPECT_EQ(power(base, Fr::modulus()), base.one());
    for (int round = 0; round < 3; ++round) {
        const Fr a = random_element<Fr>(this->random), b = random_element<Fr>(this->random);
        EXPECT_EQ(this->pair(multiply(Curve::g1, a.to_int()).to_affine(), multiply(Curve::g2, b.to_int()).to_affine()),
                  power(base, (a * b).to_int()));
    }
}

TYPED_TEST(PairingTest, GivesOneForInfinity) {
    const auto one = Pairing<TypeParam>::Target::one();
    EXPECT_EQ(this->pair({}, TypeParam::g2), one);
    EXPECT_EQ(this->pair(TypeParam::g1, {}), one);
}

TYPED_TEST(PairingTest, FrobeniusIsThePowerP) {
    const auto value = this->pair(TypeParam::g1, TypeParam::g2);
    EXPECT_EQ(value.frobenius(), power(value, TypeParam::Fp::modulus()));
}

TYPED_TEST(PairingTest, SubgroupTestsAgreeWithMultiplyingByR) {
    using Curve = TypeParam;
    using P = Pairing<Curve>;
    const Scalar r = Curve::Fr::modulus();
    EXPECT_TRUE(P::is_in_g1({}) && P::is_in_g2({}));
    for (int round = 0; round < 5; ++round) {
        const Scalar k = random_element<typename Curve::Fr>(this->random).to_int();
        EXPECT_TRUE(P::is_in_g1(multiply(Curve::g1, k).to_affine()));
        EXPECT_TRUE(P::is_in_g2(multiply(Curve::g2, k).to_affine()));

        const auto first = this->random_point(Curve::b1);
        EXPECT_EQ(P::is_in_g1(first), multiply(first, r).is_infinity());
        const auto in_cofactor = multiply(first, r);
        EXPECT_EQ(P::is_in_g1(in_cofactor.to_affine()), in_cofactor.is_infinity());
        EXPECT_EQ(P::is_in_g1((in_cofactor + Curve::g1).to_affine()), in_cofactor.is_infinity());
        const auto outside = multiply(this->random_point(Curve::b2), r);
        ASSERT_FALSE(outside.is_infinity());
        EXPECT_FALSE(P::is_in_g2(outside.to_affine()));
        EXPECT_FALSE(P::is_in_g2((outside + Curve::g2).to_affine()));
    }
}

TYPED_TEST(PairingTest, APointOffTheCurveIsInNoGroup) {
    using Curve = TypeParam;
    // Scaling x by 4 and y by 8 keeps the order, on the curve with 64 b.
    const auto four = Curve::Fp::from_u64(4), eight = Curve::Fp::from_u64(8);
    EXPECT_FALSE(Pairing<Curve>::is_in_g1({Curve::g1.x * four, Curve::g1.y * eight}));
    EXPECT_FALSE(Pairing<Curve>::is_in_g2({Curve::g2.x * four, Curve::g2.y * eight}));
}

}  // namespace
}  // namespace millrace::testing
