#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "common/algebra/point.hpp"
#include "common/base/check.hpp"

namespace millrace {

/// The sum of scalars[i] * points[i], by the plainest bucket method on one thread. It shares nothing with the back
/// ends' MSMs, so the verifier does not repeat their mistakes.
template <class F, std::size_t N>
Xyzz<F> linear_combination(std::span<const Affine<F>> points, std::span<const BigInt<N>> scalars) {
    MILLRACE_CHECK(points.size() == scalars.size());
    const auto width = static_cast<unsigned>(std::clamp(static_cast<int>(std::bit_width(points.size())) - 3, 1, 14));
    std::vector<Xyzz<F>> buckets(std::size_t{1} << width);
    Xyzz<F> total{};
    for (unsigned window = (64 * N + width - 1) / width; window-- > 0;) {
        for (unsigned i = 0; i < width && !total.is_infinity(); ++i) total = total.doubled();
        for (std::size_t i = 0; i < points.size(); ++i) {
            if (const Limb digit = scalars[i].bits(window * width, width); digit != 0) buckets[digit] += points[i];
        }
        Xyzz<F> running{};
        for (std::size_t digit = buckets.size() - 1; digit > 0; --digit) {
            running += buckets[digit];
            total += running;
            buckets[digit] = {};
        }
    }
    return total;
}

}  // namespace millrace
