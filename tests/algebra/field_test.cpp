#include <gmpxx.h>
#include <gtest/gtest.h>

#include "common/algebra/batch.hpp"
#include "common/algebra/curves.hpp"
#include "common/algebra/domain.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/random.hpp"
#include "tests/support/toy_curve.hpp"

namespace millrace::testing {
namespace {

template <std::size_t N>
mpz_class to_gmp(const BigInt<N>& value) {
    mpz_class result;
    mpz_import(result.get_mpz_t(), N, -1, sizeof(Limb), 0, 0, value.limb);
    return result;
}

template <class F>
class FieldTest : public ::testing::Test {
protected:
    const mpz_class p = to_gmp(F::modulus());
    const mpz_class r = mpz_class(1) << 8 * sizeof(F);
    Random random{1};

    [[nodiscard]] mpz_class reduce(const mpz_class& value) const { return (value % p + p) % p; }

    /// Compares representations, so that an unreduced result fails too.
    [[nodiscard]] bool holds(const F& element, const mpz_class& value) const {
        return to_gmp(element.montgomery) == reduce(value * r);
    }

    /// Representations near 0 and p, limbs that make carries ripple, and uniform ones.
    std::vector<F> samples(std::size_t count) {
        using Int = typename F::Int;
        std::vector<F> values = {F::zero(),           F::one(), -F::one(), F{Int{1}}, F{F::modulus() - Int{1}},
                                 F{F::modulus() >> 1}};
        constexpr Limb patterns[] = {0, 1, Limb{1} << 63, ~Limb{0}, ~Limb{0} - 1, 0xffffffff};
        while (values.size() < count) {
            F value = random_element<F>(random);
            values.push_back(value);
            for (Limb& limb : value.montgomery.limb) limb = patterns[random() % std::size(patterns)];
            if (value.is_reduced()) values.push_back(value);
        }
        return values;
    }
};

using Fields = ::testing::Types<Bn254::Fp, Bn254::Fr, Bls12381::Fp, Bls12381::Fr, ToyCurve::Fp>;
TYPED_TEST_SUITE(FieldTest, Fields);

TYPED_TEST(FieldTest, ArithmeticAgreesWithGmp) {
    using F = TypeParam;
    const std::vector<F> values = this->samples(100);
    on_every_cpu_path([&] {
        for (const F& a : values) {
            const mpz_class x = to_gmp(a.to_int());
            ASSERT_TRUE(this->holds(a, x) && F::from_int(a.to_int()) == a) << x;
            ASSERT_TRUE(this->holds(-a, -x) && this->holds(a.square(), x * x)) << x;
            for (const F& b : values) {
                const mpz_class y = to_gmp(b.to_int());
                ASSERT_TRUE(this->holds(a + b, x + y)) << x << " + " << y;
                ASSERT_TRUE(this->holds(a - b, x - y)) << x << " - " << y;
                ASSERT_TRUE(this->holds(a * b, x * y)) << x << " * " << y;
                ASSERT_TRUE(this->holds(F::sum_of_products(a, b, b, b), x * y + y * y)) << x << ", " << y;
            }
        }
    });
}

TYPED_TEST(FieldTest, InversionAgreesWithGmpAndKeepsZero) {
    for (const TypeParam& a : this->samples(5000)) {
        mpz_class inverse = 0;
        if (!a.is_zero()) mpz_invert(inverse.get_mpz_t(), to_gmp(a.to_int()).get_mpz_t(), this->p.get_mpz_t());
        ASSERT_TRUE(this->holds(a.inverse(), inverse)) << to_gmp(a.to_int());
    }
}

TYPED_TEST(FieldTest, BatchInversionSkipsZeros) {
    using F = TypeParam;
    std::vector<F> values = this->samples(20);
    values[7] = values.back() = F::zero();
    std::vector<F> inverses(values.size());
    batch_invert<F>(
        values.size(), [&](std::size_t i) { return values[i]; }, [&](std::size_t i) -> F& { return inverses[i]; });
    for (std::size_t i = 0; i < values.size(); ++i) EXPECT_EQ(inverses[i], values[i].inverse()) << i;
}

TYPED_TEST(FieldTest, TheQuadraticExtensionAgreesWithGmp) {
    using F2 = QuadraticField<TypeParam>;
    const auto values = this->samples(200);
    for (std::size_t i = 0; i + 3 < values.size(); ++i) {
        const F2 a{values[i], values[i + 1]}, b{values[i + 2], values[i + 3]};
        const mpz_class a0 = to_gmp(a.c0.to_int()), a1 = to_gmp(a.c1.to_int());
        const mpz_class b0 = to_gmp(b.c0.to_int()), b1 = to_gmp(b.c1.to_int());
        ASSERT_TRUE(this->holds((a * b).c0, a0 * b0 - a1 * b1) && this->holds((a * b).c1, a0 * b1 + a1 * b0));
        ASSERT_EQ(a.square(), a * a);
        ASSERT_EQ(a * a.inverse(), a.norm().is_zero() ? F2::zero() : F2::one());
    }
}

TEST(BigInt, BitsAndShiftsAgreeWithGmp) {
    Random random(2);
    const Scalar value{random(), random(), random(), random() >> 5};
    const mpz_class big = to_gmp(value);
    EXPECT_EQ(value.bit_length(), mpz_sizeinbase(big.get_mpz_t(), 2));
    for (unsigned first = 0; first < 270; ++first) {
        ASSERT_EQ(to_gmp(value >> first), big >> first);
        ASSERT_EQ(mpz_class(value.bits(first, 17)), (big >> first) % (1 << 17));
    }
}

template <class Curve>
void expect_primitive_roots() {
    using Fr = typename Curve::Fr;
    for (unsigned log_size = 1; log_size <= Curve::two_adicity; ++log_size) {
        const Domain<Fr> domain = zkey_domain<Curve>(log_size);
        EXPECT_EQ(power(domain.root, domain.size() / 2), -Fr::one()) << log_size;
        EXPECT_NE(power(domain.shift, domain.size()), Fr::one()) << log_size;
    }
}

TEST(Domain, HasAPrimitiveRootAndACosetApartFromIt) {
    expect_primitive_roots<Bn254>();
    expect_primitive_roots<Bls12381>();
}

}  // namespace
}  // namespace millrace::testing
