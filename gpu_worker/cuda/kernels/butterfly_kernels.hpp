#pragma once

#include "common/algebra/bigint.hpp"
#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::cuda {

/// A scalar as parts[0] + parts[1] w + parts[2] w^2, where w is the `Endomorphism`'s root. One part is zero, so for
/// each bit the three add up to zero or to a unit.
struct ThreePartScalar {
    BigInt<2> parts[3];
};

/// A thread for each of `count` butterflies, as in `Butterflies::run`. Points are affine.
struct ButterflyArguments {
    void *lows, *highs;
    const ThreePartScalar* factors;
    /// The `Endomorphism`'s.
    const void* beta;
    std::uint32_t count;
};

inline constexpr std::uint32_t butterfly_block_threads = 128;

const Kernel<ButterflyArguments>& butterfly_kernel(CurveId curve);

}  // namespace millrace::cuda
