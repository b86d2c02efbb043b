#pragma once

#include <immintrin.h>

#include <bit>

#include "common/algebra/lanes/lane_words.hpp"

namespace millrace::lanes {
// The type is private to each source, so that no template that is compiled for it is shared with other code.
namespace {

/// Four lanes that multiply 52-bit limbs as doubles. One fused multiply-add rounds a product to its high half, and a
/// second recovers the exact remainder. Each result has a fixed exponent, so its bits can be summed as an integer.
struct Avx2 {
    using Vector = Words4;
    using Factor = double __attribute__((vector_size(32)));
    static constexpr std::size_t width = 4;
    static constexpr Limb low_offset = -std::bit_cast<Limb>(0x3p51), high_offset = std::bit_cast<Limb>(0x1p104);
    static constexpr bool low_is_signed = true;

    static constexpr Factor constant(Limb limb) {
        const auto value = static_cast<double>(limb);
        return Factor{value, value, value, value};
    }

    MILLRACE_LANE_INLINE static Factor factor(const Vector& limb) {
        return Factor(limb | std::bit_cast<Limb>(0x1p52)) - 0x1p52;
    }

    MILLRACE_LANE_INLINE static void multiply_add(Vector& low, Vector& high, const Factor& a, const Factor& b) {
        // Doubles from 2^104 on are 2^52 apart, so this is 2^104 + high 2^52.
        const Factor rounded = _mm256_fmadd_pd(a, b, Factor{} + 0x1p104);
        // The low half is within 2^51 of zero, so 3 2^51 less that lies where doubles are 1 apart. No step rounds.
        const Factor rest = _mm256_fnmadd_pd(a, b, rounded - (0x1p104 - 0x3p51));
        high += Vector(rounded);
        low -= Vector(rest);
        asm volatile("" : "+x"(low), "+x"(high));  // Or the compiler takes all the products first, and spills them.
    }

    MILLRACE_LANE_INLINE static Vector multiply_short(const Vector& a, const Vector& b) {
        return Vector(_mm256_mul_epu32(__m256i(a), __m256i(b)));
    }

    MILLRACE_LANE_INLINE static void multiply_add_short(Vector& low, Vector& /*high*/, const Vector& a,
                                                        const Vector& b) {
        low += multiply_short(a, b) + (multiply_short(a, b >> 32) << 32);
    }

    MILLRACE_LANE_INLINE static Vector multiply_low(const Vector& a, Limb b) {
        const Vector cross = multiply_short(a, Vector{} + (b >> 32)) + multiply_short(a >> 32, Vector{} + b);
        return (multiply_short(a, Vector{} + b) + (cross << 32)) & limb_mask;
    }

    MILLRACE_LANE_INLINE static bool any(const Vector& mask) {
        return _mm256_testz_si256(__m256i(mask), __m256i(mask)) == 0;
    }
};

}  // namespace
}  // namespace millrace::lanes
