#pragma once

#include <span>

#include "common/verifier/groth16.hpp"

namespace millrace {

/// The value that a circuit gets for a commitment: a hash of its point, and of the public values that it covers.
template <class Curve>
typename Curve::Fr hash_commitment(CommitmentHash hash, const G1Affine<Curve>& point,
                                   std::span<const typename Curve::Fr> hashed);

/// The commitments' values, in order. `publics` are below the modulus, and as many as the key has.
template <class Curve>
std::vector<typename Curve::Fr> commitment_values(std::span<const CommitmentKey<Curve>> keys, CommitmentHash hash,
                                                  std::span<const G1Affine<Curve>> points,
                                                  std::span<const Scalar> publics);

/// Commitment j has this to the power j as its weight in the proof of knowledge.
template <class Fr>
Fr folding_challenge(std::span<const Fr> values);

}  // namespace millrace
