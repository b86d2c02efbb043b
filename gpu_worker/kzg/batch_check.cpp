#include "gpu_worker/kzg/batch_check.hpp"

#include <mutex>

#include "common/algebra/linear_combination.hpp"
#include "common/base/error.hpp"
#include "common/os/random_bytes.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

template <class F>
Xyzz<F> parallel_combination(UnalignedSpan<Affine<F>> points, std::span<const Scalar> scalars) {
    const std::size_t grain = std::clamp<std::size_t>(scalars.size() / thread_count() + 1, 256, 1 << 18);
    std::mutex mutex;
    Xyzz<F> total{};
    parallel_ranges(scalars.size(), grain, [&](std::size_t begin, std::size_t end) {
        std::vector<Affine<F>> aligned(end - begin);
        for (std::size_t i = begin; i < end; ++i) aligned[i - begin] = points[i];
        const Xyzz<F> sum =
            linear_combination(std::span<const Affine<F>>(aligned), scalars.subspan(begin, end - begin));
        const std::lock_guard lock(mutex);
        total += sum;
    });
    return total;
}

}  // namespace

template <class Curve>
BatchCheck<Curve>::BatchCheck(const BatchView& batch)
    : weights_(batch.lengths.size()), combined_(*std::max_element(batch.lengths.begin(), batch.lengths.end())) {
    using Fr = typename Curve::Fr;
    fill_random(std::as_writable_bytes(std::span(weights_)));
    auto piece = batch.pieces.begin();
    std::size_t used = 0;
    for (std::size_t index = 0; index < weights_.size(); ++index) {
        weights_[index].limb[2] = weights_[index].limb[3] = 0;
        // A Montgomery product of this and a plain value is plain.
        const Fr weight = Fr::from_int(weights_[index]);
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
    return expected == parallel_combination(UnalignedSpan(commitments), weights_);
}

template class BatchCheck<Bn254>;
template class BatchCheck<Bls12381>;

}  // namespace millrace
