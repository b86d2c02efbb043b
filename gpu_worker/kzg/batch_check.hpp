#pragma once

#include "common/formats/kzg/kzg_setup.hpp"
#include "common/segment/batch_view.hpp"
#include "gpu_worker/kzg/divider.hpp"
#include "gpu_worker/kzg/opening.hpp"

namespace millrace {

/// Commitments are linear, so a random combination of a batch's must be the commitment to the same combination of its
/// polynomials. A wrong one passes with a chance of about 2^-128.
template <class Curve>
class BatchCheck {
public:
    /// Reads the scalars: one multiplication each.
    explicit BatchCheck(const BatchView& batch);

    /// The combination opened at a random point, which holds only if the commitments are right, even if the device that
    /// `commit` uses for the quotient is faulty. Nothing if one is outside G1.
    using Commit = std::function<G1Affine<Curve>(std::span<const Scalar>)>;
    [[nodiscard]] std::optional<Opening<Curve>> open(std::span<const G1Affine<Curve>> commitments,
                                                     const Divider<Curve>& divider, const Commit& commit) const;

    [[nodiscard]] std::size_t longest() const { return combined_.size(); }

    /// The check on the host alone: one MSM as long as the longest polynomial, one over the commitments, and a subgroup
    /// test of each. Throws `Fault::input` if it finds that the setup is not in G1.
    [[nodiscard]] bool holds(const KzgSetup<Curve>& setup, std::span<const G1Affine<Curve>> commitments) const;

private:
    std::vector<Weight> weights_;
    std::vector<Scalar> combined_;
};

}  // namespace millrace
