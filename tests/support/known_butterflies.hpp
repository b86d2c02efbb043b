#pragma once

#include <gtest/gtest.h>

#include "common/algebra/endomorphism.hpp"
#include "gpu_worker/backend/backend.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {

/// Against double-and-add, on factors at the edges of the splitting, and on points that double, cancel or are infinite.
template <class Curve>
void expect_known_butterflies(Backend& backend, std::size_t count) {
    using Fr = typename Curve::Fr;
    Random random(count);
    const Fr root = Endomorphism<Curve>::root(), half = Fr::from_u64(2).inverse();
    const Fr edges[] = {Fr::zero(),
                        Fr::one(),
                        Fr::from_u64(2),
                        Fr::from_u64(7),
                        root,
                        root.square(),
                        root - Fr::one(),
                        half,
                        half * root,
                        half * (root - Fr::one()),
                        power(Fr::from_u64(2), 127)};
    std::vector<G1Affine<Curve>> lows, highs, sums, differences;
    std::vector<Fr> factors;
    for (std::size_t i = 0; i < count; ++i) {
        const Fr edge = edges[i / 2 % std::size(edges)];
        factors.push_back(i < 2 * std::size(edges) ? (i % 2 == 0 ? edge : -edge)
                          : i % 3 == 0             ? factors.back()
                                                   : random_element<Fr>(random));
        highs.push_back(multiply(Curve::g1, Scalar{i % 23 == 22 ? 0 : random()}).to_affine());
        const G1<Curve> product = multiply(highs.back(), factors.back().to_int());
        const G1<Curve> kinds[] = {
            multiply(Curve::g1, Scalar{random()}), product, -product, {}, G1<Curve>::from_affine(highs.back())};
        const G1<Curve>& low = kinds[i % std::size(kinds)];
        lows.push_back(low.to_affine());
        sums.push_back((low + product).to_affine());
        differences.push_back((low - product).to_affine());
    }
    backend.make_butterflies(Curve{})->run(lows, highs, factors);
    for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(lows[i] == sums[i] && highs[i] == differences[i]) << i;
}

}  // namespace millrace::testing
