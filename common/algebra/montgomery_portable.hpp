#pragma once

#include "common/algebra/modulus.hpp"

namespace millrace {

/// Montgomery arithmetic in plain C++, for any processor and for constant expressions.
/// Operands and results are below p. `MontgomeryX86` and `MontgomeryPtx` offer the same functions.
template <class M>
struct MontgomeryPortable {
    using Int = typename M::Int;
    static constexpr std::size_t N = M::limb_count;

    static MILLRACE_INLINE constexpr Int add(const Int& a, const Int& b) { return reduce_once(a + b); }

    static MILLRACE_INLINE constexpr Int subtract(const Int& a, const Int& b) {
        constexpr Int p = M::p;
        Int difference = a;
        if (difference.subtract(b)) difference.add(p);
        return difference;
    }

    /// a b / R.
    static MILLRACE_HD constexpr Int multiply(const Int& a, const Int& b) {
        Limb t[N + 1] = {};
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) {
            add_row(t, a, b.limb[i]);
            reduce_row(t);
        }
        return finish(t);
    }

    static MILLRACE_INLINE constexpr Int square(const Int& a) { return multiply(a, a); }

    /// (a b + c d) / R with one reduction. Needs 4p < R.
    static MILLRACE_HD constexpr Int sum_of_products(const Int& a, const Int& b, const Int& c, const Int& d) {
        Limb t[N + 1] = {};
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) {
            add_row(t, a, b.limb[i]);
            add_row(t, c, d.limb[i]);
            reduce_row(t);
        }
        return finish(t);
    }

private:
    static MILLRACE_INLINE constexpr Int reduce_once(const Int& value) {
        constexpr Int p = M::p;
        Int reduced = value;
        return reduced.subtract(p) ? value : reduced;
    }

    /// t += row * factor. The modulus's spare bits keep the sum within N + 1 limbs.
    static MILLRACE_INLINE constexpr void add_row(Limb (&t)[N + 1], const Int& row, Limb factor) {
        Limb carry = 0;
        MILLRACE_UNROLL
        for (std::size_t j = 0; j < N; ++j) {
            const DoubleLimb sum = DoubleLimb{row.limb[j]} * factor + t[j] + carry;
            t[j] = static_cast<Limb>(sum);
            carry = static_cast<Limb>(sum >> 64);
        }
        t[N] += carry;
    }

    /// t /= 2^64, modulo p.
    static MILLRACE_INLINE constexpr void reduce_row(Limb (&t)[N + 1]) {
        constexpr Int p = M::p;
        add_row(t, p, t[0] * M::negated_inverse);
        MILLRACE_UNROLL
        for (std::size_t j = 0; j < N; ++j) t[j] = t[j + 1];
        t[N] = 0;
    }

    static MILLRACE_INLINE constexpr Int finish(const Limb (&t)[N + 1]) {
        Int result{};
        MILLRACE_UNROLL
        for (std::size_t j = 0; j < N; ++j) result.limb[j] = t[j];
        return reduce_once(result);
    }
};

}  // namespace millrace
