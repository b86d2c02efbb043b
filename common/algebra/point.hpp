#pragma once

#include "common/algebra/bigint.hpp"

namespace millrace {

/// A point of a curve y^2 = x^3 + b over F. The group law does not involve b, so the field alone names the type.
/// All zeros, which is on no such curve, is the point at infinity. This is a .zkey's layout.
template <class F>
struct Affine {
    F x, y;

    static MILLRACE_INLINE constexpr Affine infinity() { return {F::zero(), F::zero()}; }

    [[nodiscard]] MILLRACE_INLINE constexpr bool is_infinity() const { return x.is_zero() && y.is_zero(); }

    /// Safe on bytes from outside: an unreduced coordinate is off the curve.
    [[nodiscard]] MILLRACE_HD constexpr bool is_on_curve(const F& b) const {
        return is_infinity() || (x.is_reduced() && y.is_reduced() && y.square() == x.square() * x + b);
    }

    MILLRACE_INLINE constexpr Affine operator-() const { return {x, -y}; }

    friend MILLRACE_INLINE constexpr bool operator==(const Affine& a, const Affine& b) {
        return a.x == b.x && a.y == b.y;
    }
};

/// The point (x / zz, y / zzz), with zz^3 = zzz^2. zz = 0 is infinity, so `Xyzz{}` and zeroed memory are too.
/// Every operation is complete: it takes equal, opposite and infinite points.
template <class F>
struct Xyzz {
    F x, y, zz, zzz;

    static MILLRACE_INLINE constexpr Xyzz infinity() { return {F::zero(), F::zero(), F::zero(), F::zero()}; }

    static MILLRACE_INLINE constexpr Xyzz from_affine(const Affine<F>& point) {
        return point.is_infinity() ? infinity() : Xyzz{point.x, point.y, F::one(), F::one()};
    }

    [[nodiscard]] MILLRACE_INLINE constexpr bool is_infinity() const { return zz.is_zero(); }

    /// Costs an inversion.
    [[nodiscard]] MILLRACE_HD constexpr Affine<F> to_affine() const { return to_affine(zzz.inverse()); }

    [[nodiscard]] MILLRACE_HD constexpr Affine<F> to_affine(const F& zzz_inverse) const {
        if (is_infinity()) return Affine<F>::infinity();
        return {x * (zz * zzz_inverse).square(), y * zzz_inverse};
    }

    [[nodiscard]] MILLRACE_HD constexpr Xyzz doubled() const {
        const F u = y.doubled();
        const F uu = u.square();
        const F uuu = u * uu;
        const F s = x * uu;
        const F xx = x.square();
        const F slope = xx.doubled() + xx;
        const F new_x = slope.square() - s.doubled();
        return {new_x, F::sum_of_products(slope, s - new_x, -y, uuu), zz * uu, zzz * uuu};
    }

    MILLRACE_HD constexpr Xyzz& operator+=(const Affine<F>& other) {
        if (other.is_infinity()) return *this;
        if (is_infinity()) return *this = from_affine(other);
        const F run = other.x * zz - x;
        const F rise = other.y * zzz - y;
        if (run.is_zero()) return *this = rise.is_zero() ? doubled() : infinity();
        follow_chord(run, rise);
        return *this;
    }

    MILLRACE_HD constexpr Xyzz& operator+=(const Xyzz& other) {
        if (other.is_infinity()) return *this;
        if (is_infinity()) return *this = other;
        const F other_x = other.x * zz;
        const F other_y = other.y * zzz;
        *this = {x * other.zz, y * other.zzz, zz * other.zz, zzz * other.zzz};
        const F run = other_x - x;
        const F rise = other_y - y;
        if (run.is_zero()) return *this = rise.is_zero() ? doubled() : infinity();
        follow_chord(run, rise);
        return *this;
    }

    MILLRACE_INLINE constexpr Xyzz operator-() const { return {x, -y, zz, zzz}; }

    friend MILLRACE_HD constexpr Xyzz operator+(Xyzz a, const Xyzz& b) { return a += b; }
    friend MILLRACE_HD constexpr Xyzz operator+(Xyzz a, const Affine<F>& b) { return a += b; }
    friend MILLRACE_HD constexpr Xyzz operator-(Xyzz a, const Xyzz& b) { return a += -b; }

    friend MILLRACE_HD constexpr bool operator==(const Xyzz& a, const Xyzz& b) {
        if (a.is_infinity() || b.is_infinity()) return a.is_infinity() == b.is_infinity();
        return a.x * b.zz == b.x * a.zz && a.y * b.zzz == b.y * a.zzz;
    }

private:
    /// Adds the point whose coordinates, over this one's denominators, are (x + run, y + rise). `run` is not zero.
    MILLRACE_INLINE constexpr void follow_chord(const F& run, const F& rise) {
        const F run2 = run.square();
        const F run3 = run * run2;
        const F q = x * run2;
        zz = zz * run2;
        zzz = zzz * run3;
        x = rise.square() - run3 - q.doubled();
        y = F::sum_of_products(rise, q - x, -y, run3);
    }
};

/// scalar * point, by windows of four bits. Not constant-time.
template <class F, std::size_t N>
MILLRACE_HD constexpr Xyzz<F> multiply(const Xyzz<F>& point, const BigInt<N>& scalar) {
    Xyzz<F> multiples[16] = {Xyzz<F>::infinity(), point};
    for (unsigned i = 2; i < 16; ++i) multiples[i] = i % 2 == 0 ? multiples[i / 2].doubled() : multiples[i - 1] + point;
    Xyzz<F> result = Xyzz<F>::infinity();
    for (unsigned window = (scalar.bit_length() + 3) / 4; window-- > 0;) {
        for (int i = 0; i < 4; ++i) result = result.doubled();
        result += multiples[scalar.bits(4 * window, 4)];
    }
    return result;
}

template <class F, std::size_t N>
MILLRACE_HD constexpr Xyzz<F> multiply(const Affine<F>& point, const BigInt<N>& scalar) {
    return multiply(Xyzz<F>::from_affine(point), scalar);
}

}  // namespace millrace
