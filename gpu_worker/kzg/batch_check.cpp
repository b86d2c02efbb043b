#include "gpu_worker/kzg/batch_check.hpp"

#include "common/base/error.hpp"

namespace millrace {

template <class Curve>
BatchCheck<Curve>::BatchCheck(const BatchView& batch)
    : weights_(random_weights(batch.lengths.size())),
      combined_(*std::max_element(batch.lengths.begin(), batch.lengths.end())) {
    using Fr = typename Curve::Fr;

    auto piece = batch.pieces.begin();
    std::size_t used = 0;
    for (std::size_t index = 0; index < weights_.size(); ++index) {
        // A Montgomery product of this and a plain value is plain.
        const Fr weight = element_of<Fr>(weights_[index]);
        for (std::size_t i = 0; i < batch.lengths[index]; ++i) {
            if (used == piece->size()) {
                ++piece;
                used = 0;
            }
            const Fr scalar{(*piece)[used++]};
            if (!scalar.is_reduced()) fail(Fault::input, "a scalar of the batch is not below the modulus");
            combined_[i] = (Fr{combined_[i]} + weight * scalar).montgomery;
        }
    }
}

template <class Curve>
bool BatchCheck<Curve>::holds(const KzgSetup<Curve>& setup, std::span<const G1Affine<Curve>> commitments) const {
    const auto points = setup.points.subspan(0, combined_.size());
    const G1<Curve> expected = parallel_combination(points, combined_);
    setup.done_with(points.bytes());
    if (!Pairing<Curve>::is_in_g1(expected.to_affine())) {
        fail(Fault::input,
             "the setup is damaged: one of its first {} points is outside G1. Compare its hash with the ceremony's",
             points.size());
    }

    return are_all_in_g1<Curve>(commitments) && expected == parallel_combination(UnalignedSpan(commitments), weights_);
}

template <class Curve>
std::optional<Opening<Curve>> BatchCheck<Curve>::open(std::span<const G1Affine<Curve>> commitments,
                                                      const Divider<Curve>& divider, const Commit& commit) const {
    if (!are_all_in_g1<Curve>(commitments)) return std::nullopt;
    Opening<Curve> opening{parallel_combination(UnalignedSpan(commitments), weights_).to_affine(),
                           element_of<typename Curve::Fr>(random_value<Weight>()).square()};
    std::vector<Scalar> quotient = combined_;
    opening.value = divider.divide(quotient, opening.point);
    opening.proof = commit(quotient);
    return opening;
}

template class BatchCheck<Bn254>;
template class BatchCheck<Bls12381>;

}  // namespace millrace
