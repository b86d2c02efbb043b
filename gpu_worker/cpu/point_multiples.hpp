#pragma once

#include <stop_token>

#include "gpu_worker/cpu/pair_adder.hpp"

namespace millrace {

/// Sets element i * per_point + j of `multiples` to point i times 2^(j * stride), unless a stop is asked for.
/// The points are finite, and both curves have odd order, so no doubling reaches infinity.
template <class F>
void fill_point_multiples(std::vector<Affine<F>> points, unsigned stride, unsigned per_point, Affine<F>* multiples,
                          const std::stop_token& stop) {
    std::vector<Affine<F>> doubles(points.size());
    std::vector<PointPair<F>> pairs(points.size());
    PairAdder<F> adder;
    for (unsigned column = 0; column < per_point; ++column) {
        for (unsigned bit = 0; column > 0 && bit < stride; ++bit, points.swap(doubles)) {
            for (std::size_t i = 0; i < points.size(); ++i) {
                const auto point = PointRef<F>::to(&points[i], false);
                pairs[i] = {point, point, PointRef<F>::to(&doubles[i], false)};
            }
            if (stop.stop_requested()) return;
            adder.add(pairs, lanes::active_pair_kernels<F>(lanes::Pairs::equal));
        }
        for (std::size_t i = 0; i < points.size(); ++i) multiples[i * per_point + column] = points[i];
    }
}

}  // namespace millrace
