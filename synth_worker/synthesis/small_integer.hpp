#pragma once

#include <limits>

#include "common/algebra/bigint.hpp"

namespace millrace {

/// The signed integer that equals `value` modulo `modulus`, or Int's minimum if no other Int does or if `value` is
/// past the modulus.
template <class Int>
Int small_integer_of(const Scalar& value, const Scalar& modulus) {
    constexpr auto largest = static_cast<Limb>(std::numeric_limits<Int>::max());
    const auto fits = [](const Scalar& x) { return (x.limb[1] | x.limb[2] | x.limb[3]) == 0 && x.limb[0] <= largest; };
    if (fits(value)) return static_cast<Int>(value.limb[0]);
    // Neither modulus has a zero second limb, so subtracting one limb never borrows from the top one.
    if (value.limb[3] == modulus.limb[3] && value < modulus && fits(modulus - value)) {
        return -static_cast<Int>(modulus.limb[0] - value.limb[0]);
    }
    return std::numeric_limits<Int>::min();
}

}  // namespace millrace
