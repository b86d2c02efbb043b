#pragma once

#include "common/algebra/lanes/lane_words.hpp"
#include "common/base/check.hpp"

namespace millrace::testing {

/// AVX-512 IFMA's lane type in plain C++, after Intel's description of the two instructions. It also checks what
/// they would let pass in silence: an operand cut to 52 bits, and a sum that wraps.
struct IfmaTwin {
    using Vector = lanes::Words8;
    using Factor = Vector;
    static constexpr std::size_t width = 8;
    static constexpr Limb low_offset = 0, high_offset = 0, mask = lanes::limb_mask;
    static constexpr bool low_is_signed = false;

    static constexpr Factor constant(Limb limb) { return Factor{limb, limb, limb, limb, limb, limb, limb, limb}; }
    static Factor factor(const Vector& limb) { return limb; }

    [[gnu::noinline]] static Vector multiply_short(const Vector& a, const Vector& b) { return a * b & mask; }
    static Vector multiply_low(const Vector& a, Limb b) { return multiply_short(a, constant(b)); }

    [[gnu::noinline]] static void multiply_add(Vector& low, Vector& high, const Vector& a, const Vector& b) {
        for (std::size_t lane = 0; lane < width; ++lane) {
            MILLRACE_CHECK((a[lane] | b[lane]) <= mask && (low[lane] | high[lane]) >> 63 == 0);
            const DoubleLimb product = DoubleLimb{a[lane]} * b[lane];
            low[lane] += static_cast<Limb>(product) & mask;
            high[lane] += static_cast<Limb>(product >> 52);
        }
    }

    static void multiply_add_short(Vector& low, Vector& high, const Vector& a, const Vector& b) {
        multiply_add(low, high, a, b);
    }

    static bool any(const Vector& lanes) {
        Limb bits = 0;
        for (std::size_t lane = 0; lane < width; ++lane) bits |= lanes[lane];
        return bits != 0;
    }
};

}  // namespace millrace::testing
