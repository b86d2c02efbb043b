#pragma once

#include "common/formats/blinding.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// Turns a back end's sums into a blinded proof.
template <class Curve>
class Assembler {
public:
    explicit Assembler(const ProvingKey<Curve>& key);

    /// Whether `assemble` reads `Sums::b1`. Random blinding does without, which saves one MSM of five.
    static B1Sum needs(const Blinding& blinding);

    [[nodiscard]] Proof<Curve> assemble(const Sums<Curve>& sums, const Blinding& blinding) const;

private:
    using Fr = typename Curve::Fr;

    [[nodiscard]] Proof<Curve> blind_as_given(const Sums<Curve>& sums, const Scalar& r, const Scalar& s) const;
    [[nodiscard]] Proof<Curve> rerandomise(const Sums<Curve>& sums, const Fr& r, const Fr& s) const;

    G1Affine<Curve> alpha_, beta1_, delta1_;
    G2Affine<Curve> beta2_, delta2_;
};

extern template class Assembler<Bn254>;
extern template class Assembler<Bls12381>;

}  // namespace millrace
