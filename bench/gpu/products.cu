#include "bench/gpu/products.hpp"
#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::bench {

template <class F>
__global__ void __launch_bounds__(cuda::block_threads) multiply(const ProductArguments<F> work) {
    work.values[cuda::grid_thread()] = product_chain(work.values[cuda::grid_thread()], work.rounds);
}

template <class F>
cuda::Kernel<ProductArguments<F>> product_kernel() {
    return {multiply<F>, "multiply"};
}

template cuda::Kernel<ProductArguments<Bn254::Fp>> product_kernel();
template cuda::Kernel<ProductArguments<Bls12381::Fp>> product_kernel();

}  // namespace millrace::bench
