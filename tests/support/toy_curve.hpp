#pragma once

#include <vector>

#include "common/algebra/fp2.hpp"
#include "common/algebra/point.hpp"

namespace millrace::testing {

/// y^2 = x^3 + 7 modulo 43 has 31 points: few enough to try every pair, and to make doublings and cancellations
/// common in any sum.
struct ToyCurve {
    struct BasePrime {
        static constexpr BigInt<1> value{43};
    };
    using Fp = Field<BasePrime>;
    using Fp2 = QuadraticField<Fp>;

    static constexpr unsigned order = 31;
    static constexpr Fp b = Fp::from_u64(7);

    /// Element k is k times (2, 12), by the chord and tangent rule on plain integers.
    static std::vector<Affine<Fp>> multiples() {
        const auto reduce = [](int value) { return (value % 43 + 43) % 43; };
        const auto divide = [&](int numerator, int denominator) {
            int quotient = 0;
            while (reduce(quotient * denominator - numerator) != 0) ++quotient;
            return quotient;
        };
        std::vector<Affine<Fp>> points = {Affine<Fp>::infinity()};
        for (int x = 2, y = 12;;) {
            points.push_back({Fp::from_u64(x), Fp::from_u64(y)});
            if (x == 2 && y != 12) return points;
            const int slope = x == 2 ? divide(3 * x * x, 2 * y) : divide(y - 12, x - 2);
            x = reduce(slope * slope - x - 2);
            y = reduce(slope * (2 - x) - 12);
        }
    }
};

}  // namespace millrace::testing
