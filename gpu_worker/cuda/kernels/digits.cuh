#pragma once

#include "common/algebra/bigint.hpp"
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

    [[nodiscard]] __device__ __forceinline__ bool is_spent() const { return carry_ == 0 && rest_.is_zero(); }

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

}  // namespace millrace::cuda
