#pragma once

#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {

/// A scalar's signed digits, lowest first. Above r / 2 they are those of r minus the scalar, negated: small negative
/// values have as few digits as small positive ones, and the top digit never carries out.
template <class Fr>
class SignedDigits {
public:
    __device__ __forceinline__ explicit SignedDigits(const Scalar value) {
        const Scalar opposite = (-Fr{value}).montgomery;
        negative_ = opposite < value;
        rest_ = negative_ ? opposite : value;
    }

    [[nodiscard]] __device__ __forceinline__ bool is_negative() const { return negative_; }
    [[nodiscard]] __device__ __forceinline__ bool is_spent() const { return carry_ == 0 && rest_.is_zero(); }

    /// If the scalar is 1 or -1, says so and leaves no digits.
    __device__ __forceinline__ bool take_unit() {
        const bool unit = rest_ == Scalar{1};
        if (unit) rest_.limb[0] = 0;
        return unit;
    }

    /// The next digit, at most 2^(width - 1) in magnitude. `width` is from 1 to 30.
    __device__ __forceinline__ std::int32_t take(std::uint32_t width) {
        const std::uint32_t low = (static_cast<std::uint32_t>(rest_.limb[0]) & ((1U << width) - 1)) + carry_;
        MILLRACE_UNROLL
        for (int i = 0; i < 3; ++i) rest_.limb[i] = rest_.limb[i] >> width | rest_.limb[i + 1] << (64 - width);
        rest_.limb[3] >>= width;
        carry_ = low > 1U << (width - 1);
        const auto digit = static_cast<std::int32_t>(low - (carry_ << width));
        return negative_ ? -digit : digit;
    }

private:
    Scalar rest_;
    std::uint32_t carry_ = 0;
    bool negative_;
};

enum class SortPass : std::uint8_t { count, scatter };

/// Lanes that want one bucket share an atomic, so a repeated scalar does not queue on its counters.
template <SortPass pass, class Arguments>
__device__ __forceinline__ void enter_digit(const Arguments& sort, std::uint32_t first_bucket, std::int32_t digit,
                                            std::uint32_t index) {
    const std::uint32_t magnitude = digit < 0 ? -digit : digit;
    const std::uint32_t bucket = digit == 0 ? no_bucket : first_bucket + magnitude - 1;
    const std::uint32_t peers = __match_any_sync(whole_warp, bucket);
    const std::uint32_t rank = count_below(peers, lane());
    std::uint32_t place = 0;
    if (digit != 0 && rank == 0) place = atomicAdd(sort.counters + bucket, static_cast<std::uint32_t>(__popc(peers)));
    if constexpr (pass == SortPass::scatter) {
        place = __shfl_sync(whole_warp, place, __ffs(static_cast<int>(peers)) - 1) + rank;
        if (digit != 0) sort.entries[place] = {bucket, 2 * index + (digit < 0)};
    }
}

/// The ones and minus ones of all of a warp's rounds go to bucket 0 with one atomic. Bit i of a mask is round i.
template <SortPass pass>
__device__ __forceinline__ void enter_units(const DigitArguments& sort, std::uint32_t first, std::uint32_t units,
                                            std::uint32_t negatives) {
    if (!any_lane(units != 0)) return;
    std::uint32_t place = warp_reserve(sort.counters, warp_sum(__popc(units)));
    for (std::uint32_t round = 0; pass == SortPass::scatter && round < sort.rounds; ++round) {
        const bool unit = (units >> round & 1) != 0;
        const std::uint32_t peers = lanes_where(unit);
        const std::uint32_t index = (first + round * warp_size + lane()) * sort.windows.multiples;
        if (unit) sort.entries[place + count_below(peers, lane())] = {0, 2 * index + (negatives >> round & 1)};
        place += __popc(peers);
    }
}

/// One pass of the counting sort. Windows go in groups, so that the places being written stay in the L2 cache.
template <class Fr, SortPass pass>
__global__ void __launch_bounds__(block_threads) sort_digits(const DigitArguments sort) {
    const std::uint32_t first = grid_thread() / warp_size * warp_size * sort.rounds;
    const std::uint32_t first_window = blockIdx.y * sort.group_windows;
    const std::uint32_t end_window = min(first_window + sort.group_windows, sort.windows.count);

    std::uint32_t units = 0;
    std::uint32_t negatives = 0;
    for (std::uint32_t round = 0; round < sort.rounds && first + round * warp_size < sort.count; ++round) {
        const std::uint32_t index = first + round * warp_size + lane();
        SignedDigits<Fr> digits(index < sort.count ? sort.scalars[index] : Scalar{});
        units |= static_cast<std::uint32_t>(digits.take_unit()) << round;
        negatives |= static_cast<std::uint32_t>(digits.is_negative()) << round;

        const std::uint32_t multiples = sort.windows.multiples;
        for (std::uint32_t piece = 0; piece < multiples && any_lane(!digits.is_spent()); ++piece) {
            std::uint32_t window = 0;
            for (; window < first_window; ++window) digits.take(sort.windows.width(window));
            for (; window < end_window && any_lane(!digits.is_spent()); ++window) {
                enter_digit<pass>(sort, window << sort.windows.bucket_bits(), digits.take(sort.windows.width(window)),
                                  index * multiples + piece);
            }
            for (; piece + 1 < multiples && window < sort.windows.count; ++window)
                digits.take(sort.windows.width(window));
        }
    }
    if (first_window == 0) enter_units<pass>(sort, first, units, negatives);
}

}  // namespace millrace::cuda
