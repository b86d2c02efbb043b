#pragma once

#include <vector>

#include "common/algebra/curves.hpp"

namespace millrace {

template <class Curve>
struct Proof {
    G1Affine<Curve> a;
    G2Affine<Curve> b;
    G1Affine<Curve> c;

    friend bool operator==(const Proof&, const Proof&) = default;
};

template <class Curve>
struct VerifyingKey {
    G1Affine<Curve> alpha;
    G2Affine<Curve> beta, gamma, delta;
    /// One point for the constant wire, then one for each public signal.
    std::vector<G1Affine<Curve>> ic;
};

}  // namespace millrace
