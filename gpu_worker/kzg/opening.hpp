#pragma once

#include "gpu_worker/kzg/host_sums.hpp"

namespace millrace {

/// A claim that the polynomial with this commitment has `value` at `point`.
template <class Curve>
struct Opening {
    G1Affine<Curve> commitment;
    typename Curve::Fr point, value;
    G1Affine<Curve> proof;
};

/// One pairing check, on a random combination of the claims. The commitments must be in G1.
template <class Curve>
bool all_hold(std::span<const Opening<Curve>> openings, const G2Affine<Curve>& tau) {
    using Fr = typename Curve::Fr;
    std::vector<Weight> weights = random_weights(openings.size());
    weights[0] = {1};
    std::vector<G1Affine<Curve>> commitments, proofs;
    std::vector<Scalar> shifted;
    Fr value = Fr::zero();
    for (const Opening<Curve>& opening : openings) {
        const Fr weight = element_of<Fr>(weights[proofs.size()]);
        commitments.push_back(opening.commitment);
        proofs.push_back(opening.proof);
        shifted.push_back((weight * opening.point).to_int());
        value += weight * opening.value;
    }
    const UnalignedSpan<G1Affine<Curve>> proof_points(proofs);
    // commitment - value + point proof = tau proof.
    return are_all_in_g1<Curve>(proofs) &&
           is_product<Curve>(parallel_combination(UnalignedSpan<G1Affine<Curve>>(commitments), weights) +
                                 multiply(Curve::g1, (-value).to_int()) + parallel_combination(proof_points, shifted),
                             parallel_combination(proof_points, weights), tau);
}

}  // namespace millrace
