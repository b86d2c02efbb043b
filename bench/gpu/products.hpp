#pragma once

#include "common/algebra/target.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::bench {

template <class F>
struct ProductArguments {
    /// One for each thread, replaced by its `product_chain`.
    F* values;
    std::uint32_t rounds;
};

/// Two products for each round.
template <class F>
MILLRACE_INLINE F product_chain(F x, std::uint32_t rounds) {
    F y = x + F::one();
    for (std::uint32_t round = 0; round < rounds; ++round) {
        y *= x;
        x *= y;
    }
    return x;
}

template <class F>
cuda::Kernel<ProductArguments<F>> product_kernel();

}  // namespace millrace::bench
