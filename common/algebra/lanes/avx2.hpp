#pragma once

#include <immintrin.h>

#include "common/algebra/lanes/lane_words.hpp"

namespace millrace::lanes {
// The type is private to each source, so that no template that is compiled for it is shared with other code.
namespace {

/// Four lanes of limbs up to 29 bits, whose whole products are summed in 64.
struct Avx2 {
    using Vector = Words4;
    static constexpr std::size_t width = 4;
    static constexpr unsigned max_limb_bits = 29;
    static constexpr bool splits_products = false;

    MILLRACE_LANE_INLINE static Vector multiply_low(const Vector& a, const Vector& b) {
        return Vector(_mm256_mul_epu32(__m256i(a), __m256i(b)));
    }

    MILLRACE_LANE_INLINE static void multiply_add(Vector& low, Vector& /*high*/, const Vector& a, const Vector& b) {
        low += multiply_low(a, b);
        asm volatile("" : "+x"(low));  // Or the compiler takes all the products first, and spills them.
    }

    MILLRACE_LANE_INLINE static bool any(const Vector& mask) {
        return _mm256_testz_si256(__m256i(mask), __m256i(mask)) == 0;
    }
};

}  // namespace
}  // namespace millrace::lanes
