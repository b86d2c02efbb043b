#include "gpu_worker/kzg/batch_check.hpp"

#include <atomic>
#include <mutex>

#include "common/algebra/linear_combination.hpp"
#include "common/algebra/pairing.hpp"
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

template <class Curve>
bool are_all_in_g1(std::span<const G1Affine<Curve>> points) {
    std::atomic<bool> all = true;
    parallel_ranges(points.size(), 64, [&](std::size_t begin, std::size_t end) {
        if (!std::all_of(points.begin() + begin, points.begin() + end, Pairing<Curve>::is_in_g1)) all = false;
    });
    return all;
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
    if (!Pairing<Curve>::is_in_g1(expected.to_affine())) {
        fail(Fault::input,
             "the setup is damaged: one of its first {} points is outside G1. Compare its hash with the ceremony's",
             points.size());
    }
    // A weight would hide an error of order 3 one time in three, so the combination says nothing outside G1.
    return are_all_in_g1<Curve>(commitments) && expected == parallel_combination(UnalignedSpan(commitments), weights_);
}

template class BatchCheck<Bn254>;
template class BatchCheck<Bls12381>;

}  // namespace millrace
