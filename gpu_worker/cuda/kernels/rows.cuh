#pragma once

#include "common/segment/partition_view.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {

template <class Fr>
__device__ __forceinline__ Scalar reduced_or_zero(const Scalar value) {
    return value < Fr::modulus() ? value : Scalar{};
}

template <class Fr>
__device__ __forceinline__ Scalar widen(std::int8_t byte) {
    const Fr magnitude{Scalar{static_cast<Limb>(byte < 0 ? -byte : byte)}};
    return (byte < 0 ? -magnitude : magnitude).montgomery;
}

/// Each warp takes a stretch of the block, and learns from the others how many markers come before it.
template <class Fr>
__global__ void __launch_bounds__(block_threads) unpack(const UnpackArguments arguments) {
    const UnpackTask task = arguments.tasks != nullptr ? arguments.tasks[blockIdx.x] : arguments.only;
    const auto* wide = reinterpret_cast<const Scalar*>(task.source);
    if (!task.packed) {
        for (std::uint32_t i = threadIdx.x; i < task.count; i += block_threads) {
            task.destination[i] = reduced_or_zero<Fr>(wide[i]);
        }
        return;
    }

    constexpr std::uint32_t stretch = block_elements / block_warps;
    const auto* bytes = reinterpret_cast<const std::int8_t*>(wide + task.wide_count);
    const std::uint32_t warp = threadIdx.x / warp_size;
    const std::uint32_t begin = warp * stretch;
    const std::uint32_t end = min(begin + stretch, task.count);

    std::uint32_t markers = 0;
    for (std::uint32_t i = begin + lane(); i < end; i += warp_size) markers += bytes[i] == wide_marker;
    markers = warp_sum(markers);
    auto* warp_markers = reinterpret_cast<std::uint32_t*>(shared_bytes);
    if (lane() == 0) warp_markers[warp] = markers;
    __syncthreads();

    std::uint32_t earlier = 0;
    for (std::uint32_t other = 0; other < warp; ++other) earlier += warp_markers[other];
    for (std::uint32_t first = begin; first < end; first += warp_size) {
        const std::uint32_t i = first + lane();
        const std::int8_t byte = i < end ? bytes[i] : 0;
        const std::uint32_t marked = lanes_where(byte == wide_marker);
        const std::uint32_t rank = earlier + count_below(marked, lane());
        earlier += __popc(marked);

        Scalar value{};
        if (byte != wide_marker) {
            value = widen<Fr>(byte);
        } else if (rank < task.wide_count) {
            value = reduced_or_zero<Fr>(wide[rank]);
        }
        if (i < end) task.destination[i] = value;
    }
}

template <class Fr>
__global__ void __launch_bounds__(block_threads) multiply_rows(const RowArguments rows) {
    const std::uint64_t i = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
    if (i >= rows.size) return;
    rows.result[i] = (Fr{rows.vectors[i]} * Fr{rows.vectors[rows.size + i]}).montgomery;
}

template <class Fr>
__global__ void __launch_bounds__(block_threads) quotient(const RowArguments rows) {
    const std::uint64_t i = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
    if (i >= rows.size) return;
    const Fr c{rows.vectors[2 * rows.size + i]};
    rows.result[i] = (Fr{rows.vectors[i]} * Fr{rows.vectors[rows.size + i]} - c).montgomery;
}

template <class Fr>
__global__ void __launch_bounds__(block_threads) centre_rows(const OffsetRowArguments rows) {
    const std::uint64_t row = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
    if (row >= rows.size) return;
    for (std::uint64_t i = row; i < 2 * rows.size; i += rows.size) {
        const Scalar centred = (Fr{rows.vectors[i]} - Fr{widen<Fr>(rows.offsets[i])}).montgomery;
        rows.vectors[i] = centred;
        rows.vectors[2 * rows.size + i] = centred;
    }
}

template <class Fr>
__global__ void __launch_bounds__(block_threads) combine_derivatives(const OffsetRowArguments rows) {
    const std::uint64_t i = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x, j = rows.size + i;
    if (i >= rows.size) return;
    const Fr a{rows.vectors[2 * rows.size + i]}, b{rows.vectors[2 * rows.size + j]};
    rows.vectors[i] = (Fr{rows.vectors[i]} * b + a * Fr{rows.vectors[j]}).montgomery;
    const Fr whole_a = a + Fr{widen<Fr>(rows.offsets[i])}, whole_b = b + Fr{widen<Fr>(rows.offsets[j])};
    rows.vectors[j] = (Fr::from_int(whole_a.montgomery) * whole_b).montgomery;
}

}  // namespace millrace::cuda
