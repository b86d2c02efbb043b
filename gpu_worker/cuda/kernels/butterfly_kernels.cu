#include "gpu_worker/cuda/kernels/butterfly_kernels.hpp"

#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {
namespace {

/// Every thread doubles and adds at each bit, so a warp never waits for one of its lanes.
template <class F>
__global__ void __launch_bounds__(butterfly_block_threads) butterflies(const ButterflyArguments work) {
    const std::uint32_t index = blockIdx.x * butterfly_block_threads + threadIdx.x;
    if (index >= work.count) return;
    Affine<F>&low = static_cast<Affine<F>*>(work.lows)[index], &high = static_cast<Affine<F>*>(work.highs)[index];
    const ThreePartScalar& factor = work.factors[index];
    const F turned_x = high.x * *static_cast<const F*>(work.beta);
    Xyzz<F> product = Xyzz<F>::infinity();
    MILLRACE_ROLLED
    for (std::uint32_t bit = 128; bit-- > 0;) {
        product = product.doubled();
        std::uint32_t parts = 0;
        for (std::uint32_t part = 0; part < 3; ++part) parts |= std::uint32_t{factor.parts[part].bit(bit)} << part;
        // Since 1 + w + w^2 = 0, two parts are minus the third. For the same reason the three x add up to zero.
        const bool is_negated = __popc(parts) == 2;
        if (is_negated) parts ^= 7;
        const F x = parts == 1 ? high.x : parts == 2 ? turned_x : -(high.x + turned_x);
        if (parts != 0) product += Affine<F>{x, is_negated ? -high.y : high.y};
    }
    MILLRACE_ROLLED
    for (std::uint32_t side = 0; side < 2; ++side) {
        product = -product;
        (side == 0 ? high : low) = (product + low).to_affine();
    }
}

}  // namespace

const Kernel<ButterflyArguments>& butterfly_kernel(CurveId curve) {
    static const Kernel<ButterflyArguments> bn254{butterflies<Bn254::Fp>, "butterflies"};
    static const Kernel<ButterflyArguments> bls12_381{butterflies<Bls12381::Fp>, "butterflies"};
    return curve == CurveId::bn254 ? bn254 : bls12_381;
}

}  // namespace millrace::cuda
