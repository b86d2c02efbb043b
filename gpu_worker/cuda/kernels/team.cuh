#pragma once

#include "common/algebra/fp2.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {

/// An element of Fp2 across two lanes: c0 in the even one and c1 in the odd one. Products and tests exchange
/// registers, so the whole warp must make them together.
template <class Fp>
struct SplitFp2 {
    Fp own;

    static __device__ __forceinline__ bool holds_c1() { return threadIdx.x % 2 != 0; }
    static __device__ __forceinline__ SplitFp2 zero() { return {Fp::zero()}; }
    static __device__ __forceinline__ SplitFp2 one() { return {holds_c1() ? Fp::zero() : Fp::one()}; }

    [[nodiscard]] __device__ __forceinline__ bool is_zero() const {
        return (lanes_where(!own.is_zero()) >> (lane() & ~1U) & 3) == 0;
    }

    friend __device__ __forceinline__ SplitFp2 operator+(const SplitFp2& a, const SplitFp2& b) {
        return {a.own + b.own};
    }
    friend __device__ __forceinline__ SplitFp2 operator-(const SplitFp2& a, const SplitFp2& b) {
        return {a.own - b.own};
    }
    __device__ __forceinline__ SplitFp2 operator-() const { return {-own}; }
    [[nodiscard]] __device__ __forceinline__ SplitFp2 doubled() const { return {own.doubled()}; }

    /// a0 b0 - a1 b1 in one lane, and a0 b1 + a1 b0 in the other.
    friend __device__ __forceinline__ SplitFp2 operator*(const SplitFp2& a, const SplitFp2& b) {
        const Fp other_a = a.other();
        const Fp a0 = pick(other_a, a.own);
        const Fp signed_a1 = pick(a.own, -other_a);
        return {Fp::sum_of_products(a0, b.own, signed_a1, b.other())};
    }

    /// (c0 + c1)(c0 - c1) in one lane, and 2 c0 c1 in the other.
    [[nodiscard]] __device__ __forceinline__ SplitFp2 square() const {
        const Fp partner = other();
        return {(partner + pick(partner, own)) * pick(own, own - partner)};
    }

    static __device__ __forceinline__ SplitFp2 sum_of_products(const SplitFp2& a, const SplitFp2& b, const SplitFp2& c,
                                                               const SplitFp2& d) {
        const SplitFp2 first = a * b;
        return first + c * d;
    }

private:
    static __device__ __forceinline__ Fp pick(const Fp in_c1_lane, const Fp in_c0_lane) {
        return holds_c1() ? in_c1_lane : in_c0_lane;
    }

    [[nodiscard]] __device__ __forceinline__ Fp other() const {
        Fp value;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < Fp::Int::limb_count; ++i) {
            value.montgomery.limb[i] = __shfl_xor_sync(whole_warp, own.montgomery.limb[i], 1);
        }
        return value;
    }
};

/// The lanes that hold one element of F between them. Over a prime field a lane works alone.
template <class F>
struct Team {
    using Value = F;
    static constexpr std::uint32_t lanes = 1;

    /// Whether this team must take a branch that is needed where `condition` holds.
    static __device__ __forceinline__ bool must_follow(bool condition) { return condition; }
    static __device__ __forceinline__ Value load(const F& source) { return source; }
    static __device__ __forceinline__ void store(F& destination, const Value& value) { destination = value; }
};

template <class Fp>
struct Team<QuadraticField<Fp>> {
    using Value = SplitFp2<Fp>;
    static constexpr std::uint32_t lanes = 2;

    static __device__ __forceinline__ bool must_follow(bool condition) { return any_lane(condition); }

    static __device__ __forceinline__ Value load(const QuadraticField<Fp>& source) {
        return {*(Value::holds_c1() ? &source.c1 : &source.c0)};
    }

    static __device__ __forceinline__ void store(QuadraticField<Fp>& destination, const Value& value) {
        *(Value::holds_c1() ? &destination.c1 : &destination.c0) = value.own;
    }
};

}  // namespace millrace::cuda
