#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/algebra/linear_combination.hpp"
#include "common/algebra/pairing.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/os/random_bytes.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {

// What the checks compute on the host, on all threads. They share no code with the back ends' MSMs.

/// A weight in a random combination.
using Weight = BigInt<2>;

inline std::vector<Weight> random_weights(std::size_t count) {
    std::vector<Weight> weights(count);
    fill_random(std::as_writable_bytes(std::span(weights)));
    return weights;
}

template <class Fr>
Fr element_of(const Weight& weight) {
    return Fr::from_int({weight.limb[0], weight.limb[1]});
}

template <class F, std::size_t N>
Xyzz<F> parallel_combination(UnalignedSpan<Affine<F>> points, const std::vector<BigInt<N>>& scalars) {
    const std::size_t grain = std::clamp<std::size_t>(scalars.size() / thread_count() + 1, 256, 1 << 18);
    std::mutex mutex;
    Xyzz<F> total{};
    parallel_ranges(scalars.size(), grain, [&](std::size_t begin, std::size_t end) {
        std::vector<Affine<F>> aligned(end - begin);
        for (std::size_t i = begin; i < end; ++i) aligned[i - begin] = points[i];
        const Xyzz<F> sum =
            linear_combination(std::span<const Affine<F>>(aligned), std::span(scalars).subspan(begin, end - begin));
        const std::lock_guard lock(mutex);
        total += sum;
    });
    return total;
}

/// A weight would hide an error of order 3 one time in three, so a combination says nothing outside G1.
template <class Curve>
bool are_all_in_g1(std::span<const G1Affine<Curve>> points) {
    std::atomic<bool> all = true;
    parallel_ranges(points.size(), 64, [&](std::size_t begin, std::size_t end) {
        if (!std::all_of(points.begin() + begin, points.begin() + end, Pairing<Curve>::is_in_g1)) all = false;
    });
    return all;
}

/// Whether `product` is `factor` times the logarithm of `secret`.
template <class Curve>
bool is_product(const G1<Curve>& product, const G1<Curve>& factor, const G2Affine<Curve>& secret) {
    using P = Pairing<Curve>;
    static const auto one_lines = P::prepare(Curve::g2);
    const auto secret_lines = P::prepare(secret);
    const typename P::Term terms[] = {{product.to_affine(), &one_lines}, {-factor.to_affine(), &secret_lines}};
    return P::final_exponentiation(P::miller_loop(terms)) == P::Target::one();
}

}  // namespace millrace
