#pragma once

#include <span>
#include <vector>

#include "common/algebra/tower.hpp"

namespace millrace {

/// The optimal ate pairing, raised to a fixed power prime to r, and the tests for its groups.
template <class Curve>
struct Pairing {
    using Fp2 = typename Curve::Fp2;
    using Target = Fp12<Fp2>;

    /// The line y_factor y + x_factor x + constant on the twisted curve.
    struct Line {
        Fp2 y_factor, x_factor, constant;
    };

    /// A G2 point's lines, in the order of the Miller loop. Infinity has none.
    using Lines = std::vector<Line>;

    struct Term {
        G1Affine<Curve> point;
        const Lines* lines;
    };

    /// On the curve and of order r, or infinity. Safe on bytes from outside.
    static bool is_in_g1(const G1Affine<Curve>& point);
    static bool is_in_g2(const G2Affine<Curve>& point);

    static Lines prepare(const G2Affine<Curve>& point);

    /// The product of the terms' pairings, before the final exponentiation.
    static Target miller_loop(std::span<const Term> terms);

    static Target final_exponentiation(const Target& value);
};

extern template struct Pairing<Bn254>;
extern template struct Pairing<Bls12381>;

}  // namespace millrace
