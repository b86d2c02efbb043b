#pragma once

#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {

enum class Direction : std::uint8_t { inverse, forward };

/// A thread block's part of a pass, in shared memory: 2^stages rows of adjacent columns, one transform to a column.
/// Position p is row p / 2^column_bits. After the inverse stages, and before the forward ones, rows are in
/// bit-reversed order of frequency.
template <class Fr>
class NttTile {
public:
    __device__ __forceinline__ explicit NttTile(const NttArguments& pass)
        : pass_(pass), column_bits_(pass.tile_bits - pass.stages) {
        const std::uint32_t strip_bits = pass.stride_bits - column_bits_;
        first_column_ = (blockIdx.x & ((1U << strip_bits) - 1)) << column_bits_;
        origin_ = pass.vectors + (std::uint64_t{blockIdx.y} << pass.size_bits) +
                  (std::uint64_t{blockIdx.x >> strip_bits} << (pass.stages + pass.stride_bits));
    }

    [[nodiscard]] __device__ __forceinline__ std::uint32_t size() const { return 1U << pass_.tile_bits; }

    [[nodiscard]] __device__ __forceinline__ Scalar& global(std::uint32_t position) const {
        return origin_[(std::uint64_t{position >> column_bits_} << pass_.stride_bits) + column(position)];
    }

    [[nodiscard]] __device__ __forceinline__ Fr get(std::uint32_t position) const {
        const Half low = *slot(position);
        const Half high = slot(position)[size()];
        return {Scalar{low.limb[0], low.limb[1], high.limb[0], high.limb[1]}};
    }

    __device__ __forceinline__ void set(std::uint32_t position, const Fr value) const {
        *slot(position) = Half{value.montgomery.limb[0], value.montgomery.limb[1]};
        slot(position)[size()] = Half{value.montgomery.limb[2], value.montgomery.limb[3]};
    }

    /// The factor between this pass's transforms and those at narrower strides: a root of the order that they make
    /// together, to the power of frequency times column.
    template <Direction direction>
    [[nodiscard]] __device__ __forceinline__ Fr twist(std::uint32_t position) const {
        const std::uint32_t spare_bits = pass_.size_bits - pass_.stages - pass_.stride_bits;
        const std::uint64_t frequency = __brev(position >> column_bits_) >> (32 - pass_.stages);
        std::uint64_t exponent = frequency * column(position) << spare_bits;
        if (direction == Direction::inverse) exponent = -exponent & ((std::uint64_t{1} << pass_.size_bits) - 1);
        const Fr high{pass_.high_powers[exponent >> pass_.low_bits]};
        if (spare_bits >= pass_.low_bits) return high;
        return high * Fr{pass_.low_powers[exponent & ((1U << pass_.low_bits) - 1)]};
    }

    /// Waits for the tile to be written, and returns once every thread can read the result. A thread takes eight
    /// elements through three stages in its registers, so shared memory and a barrier come only between such rounds.
    template <Direction direction>
    __device__ __forceinline__ void transform() const {
        __syncthreads();
        const std::uint32_t rounds = ceil_divide(pass_.stages, radix_bits);
        for (std::uint32_t step = 0; step < rounds; ++step) {
            const std::uint32_t round = direction == Direction::forward ? step : rounds - 1 - step;
            const std::uint32_t low = column_bits_ + round * radix_bits;
            for (std::uint32_t group = threadIdx.x; group < ceil_divide(size(), radix); group += blockDim.x)
                transform_group<direction>(low, min(radix_bits, pass_.tile_bits - low), group);
            __syncthreads();
        }
    }

private:
    using Half = BigInt<2>;
    static constexpr std::uint32_t radix_bits = ntt_radix_bits, radix = 1U << radix_bits;

    [[nodiscard]] __device__ __forceinline__ std::uint32_t column(std::uint32_t position) const {
        return first_column_ + (position & ((1U << column_bits_) - 1));
    }

    /// Eight positions at any power-of-two stride fall in different banks.
    static __device__ __forceinline__ Half* slot(std::uint32_t position) {
        return reinterpret_cast<Half*>(shared_bytes) +
               (position ^ ((position >> 3 ^ position >> 6 ^ position >> 9) & 7));
    }

    /// Runs the stages for `stages` bits of the position from `low` on. They are one rolled loop, since twelve inlined
    /// products would overflow the instruction cache.
    template <Direction direction>
    __device__ __forceinline__ void transform_group(std::uint32_t low, std::uint32_t stages,
                                                    std::uint32_t group) const {
        // A short round is filled up with bits that take no part.
        const std::uint32_t top = max(pass_.tile_bits, radix_bits);
        const std::uint32_t first_bit = min(low, top - radix_bits);
        // Groups with the same twiddles are numbered together, so whole warps skip the products by one: nearly a
        // product for each element, in every pass.
        const std::uint32_t upper_bits = top - radix_bits - first_bit;
        const std::uint32_t origin =
            (group & ((1U << upper_bits) - 1)) << (first_bit + radix_bits) | group >> upper_bits;
        // Bit j of an element's index in `x` stands for `bits[j]` of its position. The next stage is that of `bits[0]`.
        std::uint32_t bits[radix_bits];
        MILLRACE_UNROLL
        for (std::uint32_t j = 0; j < radix_bits; ++j) {
            const std::uint32_t start = low - first_bit;
            bits[j] = first_bit +
                      (direction == Direction::forward ? start + j : start + stages + radix_bits - 1 - j) % radix_bits;
        }
        const auto position = [&](std::uint32_t index) {
            return origin | (index & 1) << bits[0] | (index >> 1 & 1) << bits[1] | (index >> 2) << bits[2];
        };

        Fr x[radix];
        MILLRACE_UNROLL
        for (std::uint32_t i = 0; i < radix; ++i) x[i] = position(i) < size() ? get(position(i)) : Fr::zero();
        MILLRACE_ROLLED
        for (std::uint32_t step = 0; step < stages; ++step) {
            Fr y[radix];
            MILLRACE_UNROLL
            for (std::uint32_t pair = 0; pair < radix / 2; ++pair) {
                const std::uint32_t lower = (position(2 * pair) & ((1U << bits[0]) - 1)) >> column_bits_;
                const std::uint32_t twiddle = lower << (pass_.tile_bits - 1 - (bits[0] - column_bits_));
                Fr second = x[2 * pair + 1];
                if (direction == Direction::forward && twiddle != 0) second *= Fr{pass_.tile_roots[twiddle]};
                y[pair] = x[2 * pair] + second;
                second = x[2 * pair] - second;
                if (direction == Direction::inverse && twiddle != 0) second *= Fr{pass_.inverse_tile_roots[twiddle]};
                y[pair + radix / 2] = second;
            }
            MILLRACE_UNROLL
            for (std::uint32_t i = 0; i < radix; ++i) x[i] = y[i];
            const std::uint32_t done = bits[0];
            bits[0] = bits[1], bits[1] = bits[2], bits[2] = done;
        }
        MILLRACE_UNROLL
        for (std::uint32_t i = 0; i < radix; ++i) {
            if (position(i) < size()) set(position(i), x[i]);
        }
    }

    const NttArguments& pass_;
    std::uint32_t column_bits_;
    std::uint32_t first_column_;
    Scalar* origin_;
};

inline constexpr int ntt_resident_blocks = 2;

template <class Fr>
__global__ void __launch_bounds__(block_threads, ntt_resident_blocks) inverse_pass(const NttArguments pass) {
    const NttTile<Fr> tile(pass);
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        Fr value{tile.global(i)};
        if (pass.takes_product) value *= Fr{(&tile.global(i))[std::uint64_t{1} << pass.size_bits]};
        tile.set(i, value);
    }
    tile.template transform<Direction::inverse>();
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        tile.global(i) = (tile.template twist<Direction::inverse>(i) * tile.get(i)).montgomery;
    }
}

template <class Fr>
__global__ void __launch_bounds__(block_threads, ntt_resident_blocks) turning_pass(const NttArguments pass) {
    const NttTile<Fr> tile(pass);
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) tile.set(i, Fr{tile.global(i)});
    tile.template transform<Direction::inverse>();
    const Scalar* position_scales = pass.position_scales + (pass.raised_vectors >> blockIdx.y & 1) * tile.size();
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        const Fr inner{position_scales[i]}, outer{pass.tile_scales[blockIdx.x]};
        tile.set(i, (pass.adds_scales ? inner + outer : inner * outer) * tile.get(i));
    }
    tile.template transform<Direction::forward>();
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) tile.global(i) = tile.get(i).montgomery;
}

template <class Fr>
__global__ void __launch_bounds__(block_threads, ntt_resident_blocks) forward_pass(const NttArguments pass) {
    const NttTile<Fr> tile(pass);
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        const Fr value{tile.global(i)};
        tile.set(i, tile.template twist<Direction::forward>(i) * value);
    }
    tile.template transform<Direction::forward>();
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) tile.global(i) = tile.get(i).montgomery;
}

/// Between transforms a thread touches only its own positions, so they need no barrier beyond their own.
template <class Fr>
__global__ void __launch_bounds__(block_threads, ntt_resident_blocks) closing_pass(const ClosingArguments arguments) {
    const NttArguments& pass = arguments.pass;
    const NttTile<Fr> tile(pass);
    const std::uint64_t c_distance = std::uint64_t{2} << pass.size_bits;
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x)
        tile.set(i, Fr{(&tile.global(i))[c_distance]});
    tile.template transform<Direction::inverse>();
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        const Fr c = Fr{arguments.c_scale} * tile.get(i);
        tile.set(i, Fr{tile.global(i)});
        tile.global(i) = c.montgomery;
    }
    tile.template transform<Direction::inverse>();
    // Read backwards, the tables of shift^k / n give shift^(n - 1 - k) / n.
    const Fr tile_scale = Fr{pass.tile_scales[gridDim.x - 1 - blockIdx.x]} * Fr{arguments.product_scale};
    for (std::uint32_t i = threadIdx.x; i < tile.size(); i += blockDim.x) {
        const Fr scale = Fr{pass.position_scales[tile.size() - 1 - i]} * tile_scale;
        tile.global(i) = (scale * tile.get(i) - Fr{tile.global(i)}).montgomery;
    }
}

}  // namespace millrace::cuda
