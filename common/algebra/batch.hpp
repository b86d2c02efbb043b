#pragma once

#include <span>

#include "common/algebra/point.hpp"
#include "common/base/check.hpp"

namespace millrace {

/// Writes the inverses of `count` values with one inversion. Zeros give zero. `inverse(i)` is a reference, which
/// must not alias a value.
template <class F, class Value, class Inverse>
void batch_invert(std::size_t count, Value value, Inverse inverse) {
    F product = F::one();
    for (std::size_t i = 0; i < count; ++i) {
        inverse(i) = product;
        if (!value(i).is_zero()) product *= value(i);
    }
    product = product.inverse();
    for (std::size_t i = count; i-- > 0;) {
        if (value(i).is_zero()) {
            inverse(i) = F::zero();
        } else {
            inverse(i) *= product;
            product *= value(i);
        }
    }
}

template <class F>
void batch_to_affine(std::span<const Xyzz<F>> points, std::span<Affine<F>> affine) {
    MILLRACE_CHECK(points.size() == affine.size());
    batch_invert<F>(
        points.size(), [&](std::size_t i) -> const F& { return points[i].zzz; },
        [&](std::size_t i) -> F& { return affine[i].x; });
    for (std::size_t i = 0; i < points.size(); ++i) affine[i] = points[i].to_affine(affine[i].x);
}

}  // namespace millrace
