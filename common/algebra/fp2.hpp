#pragma once

#include "common/algebra/field.hpp"

namespace millrace {

/// c0 + c1 u, with u^2 = -1. A field when p = 3 (mod 4), as on both curves.
template <class Fp>
struct QuadraticField {
    using Base = Fp;

    Fp c0, c1;

    static MILLRACE_INLINE constexpr QuadraticField zero() { return {}; }
    static MILLRACE_INLINE constexpr QuadraticField one() { return {Fp::one(), Fp::zero()}; }

    [[nodiscard]] MILLRACE_INLINE constexpr bool is_zero() const { return c0.is_zero() && c1.is_zero(); }
    [[nodiscard]] MILLRACE_INLINE constexpr bool is_reduced() const { return c0.is_reduced() && c1.is_reduced(); }

    friend MILLRACE_INLINE constexpr bool operator==(const QuadraticField& a, const QuadraticField& b) {
        return a.c0 == b.c0 && a.c1 == b.c1;
    }

    friend MILLRACE_HD constexpr QuadraticField operator+(const QuadraticField& a, const QuadraticField& b) {
        return {a.c0 + b.c0, a.c1 + b.c1};
    }

    friend MILLRACE_HD constexpr QuadraticField operator-(const QuadraticField& a, const QuadraticField& b) {
        return {a.c0 - b.c0, a.c1 - b.c1};
    }

    friend MILLRACE_HD constexpr QuadraticField operator*(const QuadraticField& a, const QuadraticField& b) {
        return {Fp::sum_of_products(a.c0, b.c0, -a.c1, b.c1), Fp::sum_of_products(a.c0, b.c1, a.c1, b.c0)};
    }

    friend MILLRACE_HD constexpr QuadraticField operator*(const QuadraticField& a, const Fp& b) {
        return {a.c0 * b, a.c1 * b};
    }

    MILLRACE_HD constexpr QuadraticField operator-() const { return {-c0, -c1}; }
    MILLRACE_INLINE constexpr QuadraticField& operator+=(const QuadraticField& other) { return *this = *this + other; }
    MILLRACE_INLINE constexpr QuadraticField& operator-=(const QuadraticField& other) { return *this = *this - other; }
    MILLRACE_INLINE constexpr QuadraticField& operator*=(const QuadraticField& other) { return *this = *this * other; }

    [[nodiscard]] MILLRACE_INLINE constexpr QuadraticField doubled() const { return *this + *this; }
    [[nodiscard]] MILLRACE_HD constexpr QuadraticField conjugate() const { return {c0, -c1}; }
    [[nodiscard]] MILLRACE_HD constexpr Fp norm() const { return Fp::sum_of_products(c0, c0, c1, c1); }

    [[nodiscard]] MILLRACE_HD constexpr QuadraticField square() const {
        return {(c0 + c1) * (c0 - c1), c0.doubled() * c1};
    }

    static MILLRACE_HD constexpr QuadraticField sum_of_products(const QuadraticField& a, const QuadraticField& b,
                                                                const QuadraticField& c, const QuadraticField& d) {
        return a * b + c * d;
    }

    /// The inverse; zero for zero.
    [[nodiscard]] MILLRACE_HD constexpr QuadraticField inverse() const { return conjugate() * norm().inverse(); }
};

template <class F>
struct PrimeFieldTrait {
    using Type = F;
};
template <class Fp>
struct PrimeFieldTrait<QuadraticField<Fp>> {
    using Type = Fp;
};

/// Fp, for both Fp and Fp2.
template <class F>
using PrimeFieldOf = typename PrimeFieldTrait<F>::Type;

}  // namespace millrace
