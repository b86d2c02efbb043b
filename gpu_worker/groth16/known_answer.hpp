#pragma once

#include <array>
#include <vector>

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// A key whose bases are known multiples of the generators. Any sum over it can be worked out in the scalar field,
/// with a textbook NTT and no MSM.
template <class Curve>
class TransparentKey {
public:
    using Fr = typename Curve::Fr;

    /// Bases repeat after `period` points, one of which is at infinity. In the format of a .params, A lacks a few wires
    /// and B most.
    TransparentKey(std::size_t wires, std::size_t publics, unsigned log_size, std::size_t period,
                   QuotientBasis basis = QuotientBasis::coset_values);
    TransparentKey(const TransparentKey&) = delete;
    TransparentKey& operator=(const TransparentKey&) = delete;

    [[nodiscard]] const ProvingKey<Curve>& key() const { return key_; }

    /// `rows` is a, b and c, of one length.
    [[nodiscard]] Sums<Curve> sums(const std::vector<Fr>& witness, const std::array<std::vector<Fr>, 3>& rows) const;

private:
    std::size_t period_;
    /// Point i is (i mod period) times the generator. Each of the key's arrays starts at another place.
    std::vector<G1Affine<Curve>> g1_;
    std::vector<G2Affine<Curve>> g2_;
    ProvingKey<Curve> key_;
};

extern template class TransparentKey<Bn254>;
extern template class TransparentKey<Bls12381>;

}  // namespace millrace
