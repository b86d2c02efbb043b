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

/// gnark's circuits can commit to some of their wires, and use a hash of that commitment as a random value (BSB22).
template <class Curve>
struct CommitmentKey {
    /// The places in IC of the values that are hashed along with the commitment.
    std::vector<std::uint64_t> hashed;
    G2Affine<Curve> g, minus_sigma_g;
};

enum class CommitmentHash : std::uint8_t { by_default, solidity };

/// What a proof has beyond A, B and C if its circuit has commitments.
template <class Curve>
struct ProofCommitments {
    std::vector<G1Affine<Curve>> points;
    /// The proof of knowledge of all of them.
    G1Affine<Curve> knowledge{};
};

template <class Curve>
struct VerifyingKey {
    G1Affine<Curve> alpha;
    G2Affine<Curve> beta, gamma, delta;
    /// One point for the constant wire, then one for each public signal, and one for each commitment.
    std::vector<G1Affine<Curve>> ic;
    std::vector<CommitmentKey<Curve>> commitments;

    [[nodiscard]] std::size_t publics() const { return ic.size() - 1 - commitments.size(); }
};

}  // namespace millrace
