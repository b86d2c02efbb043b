#pragma once

#include "common/formats/kzg/kzg_setup.hpp"
#include "common/segment/batch_view.hpp"

namespace millrace {

/// Commitments are linear, so a random combination of a batch's must be the commitment to the same combination of its
/// polynomials. A wrong one passes with a chance of 2^-128. It shares no code with the back ends' MSMs.
template <class Curve>
class BatchCheck {
public:
    /// Reads the scalars: one multiplication each.
    explicit BatchCheck(const BatchView& batch);

    /// One MSM as long as the longest polynomial, one over the commitments, and a subgroup test of each. Throws
    /// `Fault::input` if it finds that the setup is not in G1.
    [[nodiscard]] bool holds(const KzgSetup<Curve>& setup, std::span<const G1Affine<Curve>> commitments) const;

private:
    std::vector<Scalar> weights_, combined_;
};

}  // namespace millrace
