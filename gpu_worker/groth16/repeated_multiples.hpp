#pragma once

#include <algorithm>
#include <vector>

#include "common/algebra/batch.hpp"

namespace millrace {

/// Points whose discrete logarithms are known: point i is `first` plus (i mod period) times the generator.
template <class F>
std::vector<Affine<F>> repeated_multiples(const Affine<F>& generator, std::size_t period, std::size_t count,
                                          const Xyzz<F>& first = {}) {
    std::vector<Xyzz<F>> multiples(std::min(period, count), first);
    for (std::size_t i = 1; i < multiples.size(); ++i) multiples[i] = multiples[i - 1] + generator;
    std::vector<Affine<F>> points(count);
    batch_to_affine<F>(multiples, std::span(points).first(multiples.size()));
    for (std::size_t i = period; i < count; ++i) points[i] = points[i - period];
    return points;
}

}  // namespace millrace
