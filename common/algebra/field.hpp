#pragma once

#include <type_traits>

#include "common/algebra/inversion.hpp"
#include "common/algebra/montgomery_portable.hpp"
#include "common/base/check.hpp"
#ifdef __CUDACC__  // nvcc's pass for the host must see the device's constants too.
#include "common/algebra/montgomery_ptx.hpp"
#endif
#ifndef __CUDA_ARCH__
#include "common/algebra/montgomery_x86.hpp"
#endif

namespace millrace {

#ifdef __CUDA_ARCH__
template <class M>
using MontgomeryNative = MontgomeryPtx<M>;
#else
template <class M>
using MontgomeryNative =
    std::conditional_t<M::limb_count == 4 || M::limb_count == 6, MontgomeryX86<M>, MontgomeryPortable<M>>;
#endif

/// base^exponent, in anything with `one`, `square` and `*`.
template <class T, std::size_t N>
MILLRACE_HD constexpr T power(const T& base, const BigInt<N>& exponent) {
    T result = T::one();
    for (unsigned bit = exponent.bit_length(); bit-- > 0;) {
        result = result.square();
        if (exponent.bit(bit)) result = result * base;
    }
    return result;
}

template <class T>
MILLRACE_HD constexpr T power(const T& base, Limb exponent) {
    return power(base, BigInt<1>{exponent});
}

/// An integer modulo `Prime::value`, on the host or the device. `Field{}` is zero; `Field x;` is uninitialised.
template <class Prime>
struct Field {
    using M = Modulus<Prime>;
    using Int = typename M::Int;

    /// The value times R, always below p. A .zkey stores coordinates in this form.
    Int montgomery;

    static constexpr unsigned bits = M::bits;

    static MILLRACE_INLINE constexpr Int modulus() {
        constexpr Int p = M::p;
        return p;
    }

    static MILLRACE_INLINE constexpr Field zero() { return {}; }

    static MILLRACE_INLINE constexpr Field one() {
        constexpr Int r = M::r;
        return {r};
    }

    /// `value` must be below p.
    static MILLRACE_INLINE constexpr Field from_int(const Int& value) {
        constexpr Int r_squared = M::r_squared;
        return Field{value} * Field{r_squared};
    }

    static MILLRACE_INLINE constexpr Field from_u64(Limb value) { return from_int(Int{value}); }
    static constexpr Field from_hex(const char* digits) { return from_int(Int::from_hex(digits)); }

    [[nodiscard]] MILLRACE_INLINE constexpr Int to_int() const { return (*this * Field{Int{1}}).montgomery; }
    [[nodiscard]] MILLRACE_INLINE constexpr bool is_zero() const { return montgomery.is_zero(); }

    /// False only for bytes from outside, which must not enter arithmetic.
    [[nodiscard]] MILLRACE_INLINE constexpr bool is_reduced() const { return montgomery < modulus(); }

    friend MILLRACE_INLINE constexpr bool operator==(const Field& a, const Field& b) {
        return a.montgomery == b.montgomery;
    }

    friend MILLRACE_INLINE constexpr Field operator+(const Field& a, const Field& b) {
        if (__builtin_is_constant_evaluated()) return {Portable::add(a.montgomery, b.montgomery)};
        return {Native::add(a.montgomery, b.montgomery)};
    }

    friend MILLRACE_INLINE constexpr Field operator-(const Field& a, const Field& b) {
        if (__builtin_is_constant_evaluated()) return {Portable::subtract(a.montgomery, b.montgomery)};
        return {Native::subtract(a.montgomery, b.montgomery)};
    }

    friend MILLRACE_INLINE constexpr Field operator*(const Field& a, const Field& b) {
        if (__builtin_is_constant_evaluated()) return {Portable::multiply(a.montgomery, b.montgomery)};
        return {Native::multiply(a.montgomery, b.montgomery)};
    }

    MILLRACE_INLINE constexpr Field operator-() const { return zero() - *this; }
    MILLRACE_INLINE constexpr Field& operator+=(const Field& other) { return *this = *this + other; }
    MILLRACE_INLINE constexpr Field& operator-=(const Field& other) { return *this = *this - other; }
    MILLRACE_INLINE constexpr Field& operator*=(const Field& other) { return *this = *this * other; }

    [[nodiscard]] MILLRACE_INLINE constexpr Field doubled() const { return *this + *this; }

    [[nodiscard]] MILLRACE_INLINE constexpr Field square() const {
        if (__builtin_is_constant_evaluated()) return *this * *this;
        return {Native::square(montgomery)};
    }

    /// a b + c d, for three quarters of the cost.
    static MILLRACE_INLINE constexpr Field sum_of_products(const Field& a, const Field& b, const Field& c,
                                                           const Field& d) {
        if (__builtin_is_constant_evaluated() || bits + 2 > 64 * M::limb_count) return a * b + c * d;
        return {Native::sum_of_products(a.montgomery, b.montgomery, c.montgomery, d.montgomery)};
    }

    /// The inverse; zero for zero.
    [[nodiscard]] MILLRACE_HD constexpr Field inverse() const {
#ifndef __CUDA_ARCH__
        if (!__builtin_is_constant_evaluated()) return {DivstepInverter<M>::divide(M::r_squared, montgomery)};
#endif
        return power(*this, modulus() - Int{2});
    }

private:
    using Portable = MontgomeryPortable<M>;
    using Native = MontgomeryNative<M>;
};

}  // namespace millrace
