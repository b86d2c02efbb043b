#pragma once

#include "common/algebra/curves.hpp"

namespace millrace {

/// first + second w, where w is a primitive cube root of one.
struct EisensteinInteger {
    __int128_t first, second;
};

/// Both curves have the map (x, y) -> (beta x, y), which multiplies a point of G1 by a cube root of one, w. So a scalar
/// can be written with two integers of half its length, and a product needs half of the doublings.
template <class Curve>
class Endomorphism {
    using Fr = typename Curve::Fr;

public:
    /// Both parts are below 2^127 in magnitude. A scalar under 2^125 is all in the first.
    static EisensteinInteger split(const Fr& scalar) {
        // r is the norm of a - b w, which acts as zero, and the result is the remainder on dividing by that. The exact
        // quotient is scalar (a + b + b w) / r, so its fractional parts are these two, over r.
        const DoubleLimb first = centred(scalar * of(a + b)), second = centred(scalar * of(b));
        // Dividing by r is exact here, so it can be done modulo 2^128.
        return {static_cast<__int128_t>((first * a + second * b) * inverse_of_r),
                static_cast<__int128_t>((second * (a + b) - first * b) * inverse_of_r)};
    }

    static Fr root() { return of(a) * of(b).inverse(); }

    static const typename Curve::Fp& beta() {
        static const auto value = multiply(Curve::g1, root().to_int()).to_affine().x * Curve::g1.x.inverse();
        return value;
    }

private:
    /// The number from which the curve's primes are made.
    static constexpr DoubleLimb seed = Curve::id == CurveId::bn254 ? 0x44e992b44a6909f1 : 0xd201000000010000;
    static constexpr DoubleLimb a = Curve::id == CurveId::bn254 ? 2 * seed + 1 : seed * seed - 1;
    static constexpr DoubleLimb b = Curve::id == CurveId::bn254 ? 6 * seed * seed + 2 * seed : 1;

    static constexpr DoubleLimb low_half(const Scalar& value) {
        return DoubleLimb{value.limb[1]} << 64 | value.limb[0];
    }

    static constexpr DoubleLimb inverse_of_r = [] {
        const DoubleLimb half_right = -Fr::M::negated_inverse;
        return half_right * (2 - (DoubleLimb{Fr::modulus().limb[1]} << 64 | Fr::modulus().limb[0]) * half_right);
    }();

    static constexpr Fr of(DoubleLimb value) {
        return Fr::from_int({static_cast<Limb>(value), static_cast<Limb>(value >> 64)});
    }

    /// The residue that is nearest zero, modulo 2^128.
    static DoubleLimb centred(const Fr& value) {
        const Scalar plain = value.to_int();
        return low_half(plain) - (Fr::modulus() - plain < plain ? low_half(Fr::modulus()) : 0);
    }
};

}  // namespace millrace
