#pragma once

#include <cstdint>

// PTX's carry flag is invisible to the compiler, so every statement that touches it is volatile: that keeps them in
// order. Device code must not use 128-bit integers, whose additions the compiler could place inside a chain.
namespace millrace::ptx {

using Word = std::uint32_t;

/// A factor that ptxas cannot turn into a negation. It does not fuse multiplications by a negated register.
[[maybe_unused]] static __constant__ Word opaque_minus_one = ~Word{0};

/// Where an instruction stands in a carry chain.
enum class Link : std::uint8_t { first, middle, last };

constexpr __device__ Link link_at(int index, int count) {
    return index == 0 ? Link::first : index + 1 == count ? Link::last : Link::middle;
}

__device__ __forceinline__ Word add(Link link, Word a, Word b) {
    Word sum;
    if (link == Link::first) asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    if (link == Link::middle) asm volatile("addc.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    if (link == Link::last) asm volatile("addc.u32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    return sum;
}

__device__ __forceinline__ Word subtract(Link link, Word a, Word b) {
    Word difference;
    if (link == Link::first) asm volatile("sub.cc.u32 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    if (link == Link::middle) asm volatile("subc.cc.u32 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    if (link == Link::last) asm volatile("subc.u32 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    return difference;
}

/// (low, high) = a b.
__device__ __forceinline__ void multiply_wide(Word& low, Word& high, Word a, Word b) {
    asm("{ .reg .u64 product; mul.wide.u32 product, %2, %3; mov.b64 {%0, %1}, product; }"
        : "=r"(low), "=r"(high)
        : "r"(a), "r"(b));
}

/// (low, high) += a b, always with a carry out. ptxas fuses each pair into one IMAD.WIDE.
__device__ __forceinline__ void multiply_add_wide(bool carry_in, Word& low, Word& high, Word a, Word b) {
    // The result has registers of its own, so that writing the low half cannot change an operand of the high half.
    if (carry_in) {
        asm volatile(
            "{ .reg .u32 low; madc.lo.cc.u32 low, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1; mov.u32 %0, low; }"
            : "+r"(low), "+r"(high)
            : "r"(a), "r"(b));
    } else {
        asm volatile("{ .reg .u32 low; mad.lo.cc.u32 low, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1; mov.u32 %0, low; }"
                     : "+r"(low), "+r"(high)
                     : "r"(a), "r"(b));
    }
}

}  // namespace millrace::ptx
