#pragma once

#include "common/formats/kzg_setup.hpp"
#include "common/segment/batch_view.hpp"

namespace millrace {

/// Commitments are linear, so a random combination of a batch's must be the commitment to the same combination of its
/// polynomials. A wrong one passes with a chance of 2^-128, unless it is off by a point of small order. It shares no
/// code with the back ends' MSMs.
template <class Curve>
class BatchCheck {
public:
    /// Reads the scalars: one multiplication each.
    explicit BatchCheck(const BatchView& batch);

    /// One MSM as long as the longest polynomial, and one over the commitments.
    [[nodiscard]] bool holds(const KzgSetup<Curve>& setup, std::span<const G1Affine<Curve>> commitments) const;

private:
    std::vector<Scalar> weights_, combined_;
};

}  // namespace millrace
