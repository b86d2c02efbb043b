#include <gtest/gtest.h>

#include "common/algebra/batch.hpp"
#include "common/algebra/linear_combination.hpp"
#include "tests/support/random.hpp"
#include "tests/support/toy_curve.hpp"

namespace millrace::testing {
namespace {

using Fp = ToyCurve::Fp;
constexpr unsigned order = ToyCurve::order;
const std::vector<Affine<Fp>> multiples = ToyCurve::multiples();

/// The same point with denominators z^2 and z^3.
Xyzz<Fp> scaled(const Affine<Fp>& point, Limb z) {
    if (point.is_infinity()) return Xyzz<Fp>::infinity();
    const Fp zz = Fp::from_u64(z).square(), zzz = zz * Fp::from_u64(z);
    return {point.x * zz, point.y * zzz, zz, zzz};
}

TEST(ToyCurve, HasExactlyTheMultiplesOfItsGenerator) {
    ASSERT_EQ(multiples.size(), order);
    for (Limb x = 0; x < 43; ++x) {
        for (Limb y = 0; y < 43; ++y) {
            const Affine<Fp> point{Fp::from_u64(x), Fp::from_u64(y)};
            ASSERT_EQ(point.is_on_curve(ToyCurve::b), std::count(multiples.begin(), multiples.end(), point) == 1);
        }
    }
}

TEST(ToyCurve, AnUnreducedCoordinateIsOffTheCurve) {
    Affine<Fp> point = multiples[1];
    point.x.montgomery.add(Fp::modulus());
    EXPECT_FALSE(point.is_on_curve(ToyCurve::b));
}

TEST(ToyCurve, EveryPairAddsInEveryRepresentation) {
    for (unsigned i = 0; i < order; ++i) {
        for (Limb z = 1; z < 43; ++z) {
            const Xyzz<Fp> left = scaled(multiples[i], z);
            ASSERT_EQ(left.doubled().to_affine(), multiples[2 * i % order]);
            for (unsigned j = 0; j < order; ++j) {
                ASSERT_EQ((left + multiples[j]).to_affine(), multiples[(i + j) % order]);
                for (Limb other_z = 1; other_z < 43; ++other_z) {
                    const Xyzz<Fp> right = scaled(multiples[j], other_z);
                    ASSERT_EQ((left + right).to_affine(), multiples[(i + j) % order]);
                    ASSERT_EQ(left == right, i == j);
                }
            }
        }
    }
}

TEST(ToyCurve, EveryPointTimesEveryScalarIsTheRightMultiple) {
    for (unsigned i = 0; i < order; ++i) {
        for (Limb k = 0; k < 600; ++k) {
            ASSERT_EQ(multiply(multiples[i], BigInt<1>{k}).to_affine(), multiples[i * k % order]);
        }
    }
}

TEST(ToyCurve, ABatchBecomesAffineWithInfinityAmongIt) {
    std::vector<Xyzz<Fp>> points;
    for (unsigned i = 0; i < order; ++i) points.push_back(scaled(multiples[i], i + 1));
    std::vector<Affine<Fp>> affine(order);
    batch_to_affine<Fp>(points, affine);
    EXPECT_EQ(affine, multiples);
}

TEST(ToyCurve, LinearCombinationsOfAnyLengthAreRight) {
    Random random(3);
    std::vector<Affine<Fp>> points;
    std::vector<BigInt<1>> scalars;
    for (Limb expected = 0; points.size() < 300;) {
        ASSERT_EQ((linear_combination<Fp, 1>(points, scalars).to_affine()), multiples[expected]);
        const Limb index = random() % order;
        points.push_back(multiples[index]);
        scalars.push_back({random()});
        expected = (expected + scalars.back().limb[0] % order * index) % order;
    }
}

}  // namespace
}  // namespace millrace::testing
