#pragma once

#include "gpu_worker/cuda/kernels/digits.cuh"
#include "gpu_worker/cuda/kernels/sort_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {

/// The sort reads a scalar once, so it need not stay in a cache.
__device__ __forceinline__ Scalar load_once(const Scalar* scalar) {
    const auto* halves = reinterpret_cast<const ulonglong2*>(scalar);
    const ulonglong2 low = __ldcs(halves), high = __ldcs(halves + 1);
    return Scalar{low.x, low.y, high.x, high.y};
}

/// Writes a stretch's digits, and takes its room in each bin with one atomic.
template <class Fr>
__global__ void __launch_bounds__(block_threads) take_digits(const SortArguments sort) {
    std::uint32_t* counters = shared_words();
    for (std::uint32_t bin = threadIdx.x; bin < sort.bins(); bin += block_threads) counters[bin] = 0;
    __syncthreads();

    const std::uint32_t begin = blockIdx.x * sort.stretch_scalars;
    const std::uint32_t end = min(begin + sort.stretch_scalars, sort.count);
    for (std::uint32_t index = begin + threadIdx.x; index - lane() < end; index += block_threads) {
        SignedDigits<Fr> digits(index < end ? load_once(sort.scalars + index) : Scalar{});
        std::uint32_t row = 0;
        for (std::uint32_t window = 0; row < sort.windows.digits() && any_lane(!digits.is_spent()); ++row) {
            const std::int32_t digit = digits.take(sort.windows.width(window));
            const std::uint32_t magnitude = digit < 0 ? -digit : digit;
            if (index < end) sort.digits[std::uint64_t{row} * sort.count + index] = 2 * magnitude + (digit < 0);
            if (digit != 0) atomicAdd(counters + window * sort.window_bins() + ((magnitude - 1) >> sort.fine_bits), 1U);
            if (++window == sort.windows.count) window = 0;
        }
        if (lane() == 0) sort.depths[index / warp_size] = static_cast<std::uint8_t>(row);
    }
    __syncthreads();

    for (std::uint32_t bin = threadIdx.x; bin < sort.bins(); bin += block_threads) {
        const std::uint32_t count = counters[bin];
        sort.stretch_offsets[blockIdx.x * sort.bins() + bin] = count > 0 ? atomicAdd(sort.bin_sizes + bin, count) : 0;
    }
}

}  // namespace millrace::cuda
