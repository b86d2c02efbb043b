#pragma once

#include <cuda_runtime.h>

#include "gpu_worker/cuda/kernels/kernel.hpp"

// Every exchange between lanes names the whole warp, so all 32 lanes must reach it together: no lane leaves a kernel
// or a loop before the others.
namespace millrace::cuda {

/// The thread block's dynamic shared memory.
extern __shared__ __align__(16) unsigned char shared_bytes[];

inline constexpr std::uint32_t whole_warp = ~std::uint32_t{0};

__device__ __forceinline__ std::uint32_t lane() { return threadIdx.x % warp_size; }

/// For grids of fewer than 2^32 threads.
__device__ __forceinline__ std::uint32_t grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ bool any_lane(bool condition) { return __any_sync(whole_warp, condition) != 0; }

__device__ __forceinline__ std::uint32_t lanes_where(bool condition) { return __ballot_sync(whole_warp, condition); }

/// How many of the bits of `mask` are below bit `index`.
__device__ __forceinline__ std::uint32_t count_below(std::uint32_t mask, std::uint32_t index) {
    return __popc(mask & ((1U << index) - 1));
}

__device__ __forceinline__ std::uint32_t warp_sum(std::uint32_t value) {
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(whole_warp, value, distance);
    return value;
}

/// The sum over this lane and those below it.
__device__ __forceinline__ std::uint32_t warp_prefix_sum(std::uint32_t value) {
    for (std::uint32_t distance = 1; distance < warp_size; distance *= 2) {
        const std::uint32_t lower = __shfl_up_sync(whole_warp, value, distance);
        if (lane() >= distance) value += lower;
    }
    return value;
}

/// Takes `count` places from a counter with one atomic for the warp, and returns the first. All lanes pass one count.
__device__ __forceinline__ std::uint32_t warp_reserve(std::uint32_t* counter, std::uint32_t count) {
    const std::uint32_t first = lane() == 0 && count > 0 ? atomicAdd(counter, count) : 0;
    return __shfl_sync(whole_warp, first, 0);
}

__device__ __forceinline__ std::uint32_t* shared_words() { return reinterpret_cast<std::uint32_t*>(shared_bytes); }

/// The sum over the threads of the block before this one. `warp_totals` is shared, with a word for each warp.
__device__ __forceinline__ std::uint32_t sum_before_thread(std::uint32_t value, std::uint32_t* warp_totals) {
    const std::uint32_t through = warp_prefix_sum(value);
    if (lane() == warp_size - 1) warp_totals[threadIdx.x / warp_size] = through;
    __syncthreads();
    std::uint32_t before = through - value;
    for (std::uint32_t warp = 0; warp < threadIdx.x / warp_size; ++warp) before += warp_totals[warp];
    return before;
}

}  // namespace millrace::cuda
