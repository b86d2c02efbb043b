#pragma once

#include "gpu_worker/groth16/repeated_multiples.hpp"

namespace millrace::bench {

/// Base i is (1 + i mod period) times the generator. Each has an address of its own, so caches gain nothing by it.
inline constexpr std::size_t base_period = 4099;

template <class F>
std::vector<Affine<F>> known_bases(const Affine<F>& generator, std::size_t count) {
    return repeated_multiples(generator, base_period, count, Xyzz<F>::from_affine(generator));
}

/// How many times the generator is the sum of these scalars times the first `known_bases`.
template <class Fr>
Scalar known_logarithm(std::span<const Scalar> scalars) {
    Fr sum = Fr::zero();
    for (std::size_t i = 0; i < scalars.size(); ++i) sum += Fr{scalars[i]} * Fr{Scalar{1 + i % base_period}};
    // Each product of plain values was divided by R.
    return Fr::from_int(sum.montgomery).montgomery;
}

}  // namespace millrace::bench
