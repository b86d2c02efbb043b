#pragma once

#include <immintrin.h>

#include "common/algebra/lanes/lane_words.hpp"

namespace millrace::lanes {
// The type is private to each source, so that no template that is compiled for it is shared with other code.
namespace {

/// Eight lanes of 52-bit limbs. The tests have a twin in plain C++.
struct Ifma {
    using Vector = Words8;
    using Factor = Vector;
    static constexpr std::size_t width = 8;
    static constexpr Limb low_offset = 0, high_offset = 0;
    static constexpr bool low_is_signed = false;

    static constexpr Factor constant(Limb limb) { return Factor{limb, limb, limb, limb, limb, limb, limb, limb}; }
    MILLRACE_LANE_INLINE static Factor factor(const Vector& limb) { return limb; }

    MILLRACE_LANE_INLINE static Vector multiply_short(const Vector& a, const Vector& b) {
        return Vector(_mm512_madd52lo_epu64(__m512i{}, __m512i(a), __m512i(b)));
    }

    MILLRACE_LANE_INLINE static Vector multiply_low(const Vector& a, Limb b) { return multiply_short(a, constant(b)); }

    MILLRACE_LANE_INLINE static void multiply_add(Vector& low, Vector& high, const Vector& a, const Vector& b) {
        low = Vector(_mm512_madd52lo_epu64(__m512i(low), __m512i(a), __m512i(b)));
        high = Vector(_mm512_madd52hi_epu64(__m512i(high), __m512i(a), __m512i(b)));
    }

    MILLRACE_LANE_INLINE static void multiply_add_short(Vector& low, Vector& high, const Vector& a, const Vector& b) {
        multiply_add(low, high, a, b);
    }

    MILLRACE_LANE_INLINE static bool any(const Vector& mask) {
        return _mm512_test_epi64_mask(__m512i(mask), __m512i(mask)) != 0;
    }
};

}  // namespace
}  // namespace millrace::lanes
