#pragma once

#include "common/algebra/bigint.hpp"

namespace millrace {

/// The constants of Montgomery arithmetic modulo `Prime::value`, with R = 2^(64 N).
/// The prime must leave its top bit free, so that a sum of two residues cannot carry out.
template <class Prime>
struct Modulus {
    static constexpr std::size_t limb_count = Prime::value.limb_count;
    using Int = BigInt<limb_count>;

    static constexpr Int power_of_two(std::size_t exponent) {
        Int result{1};
        for (std::size_t i = 0; i < exponent; ++i) {
            result = result + result;
            if (!(result < Prime::value)) result.subtract(Prime::value);
        }
        return result;
    }

    static constexpr Limb negated_inverse_of(Limb odd) {
        Limb inverse = 1;
        for (int step = 0; step < 6; ++step) inverse *= 2 - odd * inverse;  // Each step doubles the correct bits.
        return -inverse;
    }

    static constexpr Int p = Prime::value;
    static constexpr unsigned bits = p.bit_length();
    static constexpr Int r = power_of_two(64 * limb_count);
    static constexpr Int r_squared = power_of_two(128 * limb_count);
    /// -1/p modulo 2^64.
    static constexpr Limb negated_inverse = negated_inverse_of(p.limb[0]);

    static_assert(p.bit(0) && bits < 64 * limb_count);
};

}  // namespace millrace
