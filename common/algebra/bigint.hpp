#pragma once

#include <cstddef>
#include <cstdint>

#include "common/algebra/target.hpp"

namespace millrace {

using Limb = std::uint64_t;
using DoubleLimb = __uint128_t;

/// An unsigned integer of N limbs, lowest first: in memory, its little-endian bytes.
template <std::size_t N>
struct alignas(N % 2 == 0 ? 16 : 8) BigInt {
    Limb limb[N];

    static constexpr std::size_t limb_count = N;

    /// From lower-case hexadecimal digits with no prefix. For constants.
    static constexpr BigInt from_hex(const char* digits) {
        BigInt result{};
        for (; *digits != '\0'; ++digits) {
            for (std::size_t i = N - 1; i > 0; --i) result.limb[i] = result.limb[i] << 4 | result.limb[i - 1] >> 60;
            result.limb[0] =
                result.limb[0] << 4 | static_cast<Limb>(*digits <= '9' ? *digits - '0' : *digits - 'a' + 10);
        }
        return result;
    }

    [[nodiscard]] MILLRACE_INLINE constexpr bool is_zero() const {
        Limb any = 0;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) any |= limb[i];
        return any == 0;
    }

    [[nodiscard]] MILLRACE_INLINE constexpr bool bit(unsigned index) const {
        return (limb[index / 64] >> index % 64 & 1) != 0;
    }

    /// `count` bits (fewer than 64) starting at bit `first`. Bits past the end are zero.
    [[nodiscard]] MILLRACE_INLINE constexpr Limb bits(unsigned first, unsigned count) const {
        const unsigned index = first / 64;
        const unsigned shift = first % 64;
        if (index >= N) return 0;
        Limb value = limb[index] >> shift;
        if (shift + count > 64 && index + 1 < N) value |= limb[index + 1] << (64 - shift);
        return value & ((Limb{1} << count) - 1);
    }

    [[nodiscard]] MILLRACE_HD constexpr unsigned bit_length() const {
        unsigned length = 64 * N;
        while (length > 0 && !bit(length - 1)) --length;
        return length;
    }

    /// Adds modulo 2^(64 N); returns the carry.
    MILLRACE_INLINE constexpr bool add(const BigInt& other) {
        Limb carry = 0;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) {
            const DoubleLimb sum = DoubleLimb{limb[i]} + other.limb[i] + carry;
            limb[i] = static_cast<Limb>(sum);
            carry = static_cast<Limb>(sum >> 64);
        }
        return carry != 0;
    }

    /// Subtracts modulo 2^(64 N); returns the borrow.
    MILLRACE_INLINE constexpr bool subtract(const BigInt& other) {
        Limb borrow = 0;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) {
            const DoubleLimb difference = DoubleLimb{limb[i]} - other.limb[i] - borrow;
            limb[i] = static_cast<Limb>(difference);
            borrow = static_cast<Limb>(difference >> 64) & 1;
        }
        return borrow != 0;
    }

    /// Divides in place; returns the remainder.
    constexpr Limb divide(Limb divisor) {
        Limb remainder = 0;
        for (std::size_t i = N; i-- > 0;) {
            const DoubleLimb current = DoubleLimb{remainder} << 64 | limb[i];
            limb[i] = static_cast<Limb>(current / divisor);
            remainder = static_cast<Limb>(current % divisor);
        }
        return remainder;
    }

    friend MILLRACE_INLINE constexpr BigInt operator+(const BigInt& a, const BigInt& b) {
        BigInt sum = a;
        sum.add(b);
        return sum;
    }

    friend MILLRACE_INLINE constexpr BigInt operator-(const BigInt& a, const BigInt& b) {
        BigInt difference = a;
        difference.subtract(b);
        return difference;
    }

    friend MILLRACE_HD constexpr BigInt operator>>(const BigInt& a, unsigned count) {
        BigInt result{};
        for (unsigned i = 0; i < N; ++i) {
            result.limb[i] = a.bits(count + 64 * i, 32) | a.bits(count + 64 * i + 32, 32) << 32;
        }
        return result;
    }

    friend MILLRACE_INLINE constexpr bool operator==(const BigInt& a, const BigInt& b) {
        Limb differing = 0;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) differing |= a.limb[i] ^ b.limb[i];
        return differing == 0;
    }

    friend MILLRACE_INLINE constexpr bool operator<(const BigInt& a, const BigInt& b) {
        MILLRACE_UNROLL
        for (std::size_t i = N - 1; i > 0; --i) {
            if (a.limb[i] != b.limb[i]) return a.limb[i] < b.limb[i];
        }
        return a.limb[0] < b.limb[0];
    }
};

/// A value of either curve's scalar field as a plain integer: not in Montgomery form.
using Scalar = BigInt<4>;

}  // namespace millrace
