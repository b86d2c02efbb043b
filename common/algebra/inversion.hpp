#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "common/algebra/modulus.hpp"

namespace millrace {

/// Modular inversion on the host by Bernstein and Yang's division steps, 62 at a time. Not constant-time.
template <class M>
class DivstepInverter {
public:
    using Int = typename M::Int;

    /// numerator / denominator modulo p, for operands below p; zero if the denominator is.
    [[gnu::noinline]] static Int divide(const Int& numerator, const Int& denominator) {
        // Throughout, f / d = g / e = denominator / numerator (mod p). It ends with g = 0 and f = +-1.
        Signed f = prime, g = to_signed(denominator), d{}, e = to_signed(numerator);
        std::int64_t delta = 1;
        while (g != Signed{}) {
            const Transition step = divsteps(delta, static_cast<Limb>(f[0]), static_cast<Limb>(g[0]));
            apply<false>(step, f, g);
            apply<true>(step, d, e);
        }
        if (f.back() < 0) d = combine(Signed{}, -1, d);
        while (d.back() < 0) d = combine(d, 1, prime);
        for (Signed less = combine(d, -1, prime); less.back() >= 0; less = combine(d, -1, prime)) d = less;
        return to_unsigned(d);
    }

private:
    static constexpr unsigned digit_bits = 62;
    static constexpr std::int64_t digit_mask = (std::int64_t{1} << digit_bits) - 1;
    // Each round lets |d| and |e| grow by p, and there are fewer than 2^6 rounds.
    static constexpr std::size_t digit_count = (M::bits + 7) / digit_bits + 1;

    /// Base-2^62 digits, lowest first. Only the last may be negative.
    using Signed = std::array<std::int64_t, digit_count>;

    /// (f, g) becomes (u f + v g, q f + r g) / 2^62. |u| + |v| and |q| + |r| are at most 2^62.
    struct Transition {
        std::int64_t u, v, q, r;
    };

    static constexpr Signed to_signed(const Int& value) {
        Signed result{};
        for (unsigned i = 0; i < digit_count; ++i) {
            result[i] = static_cast<std::int64_t>(value.bits(i * digit_bits, digit_bits));
        }
        return result;
    }

    static constexpr Signed prime = to_signed(M::p);

    static Int to_unsigned(const Signed& value) {
        Int result{};
        for (std::size_t i = 0; i < digit_count; ++i) {
            const std::size_t index = i * digit_bits / 64;
            const DoubleLimb shifted = DoubleLimb{static_cast<Limb>(value[i])} << i * digit_bits % 64;
            if (index < M::limb_count) result.limb[index] |= static_cast<Limb>(shifted);
            if (index + 1 < M::limb_count) result.limb[index + 1] |= static_cast<Limb>(shifted >> 64);
        }
        return result;
    }

    /// a + sign b.
    static Signed combine(const Signed& a, std::int64_t sign, const Signed& b) {
        Signed result{};
        std::int64_t carry = 0;
        for (std::size_t i = 0; i < digit_count; ++i) {
            carry += a[i] + sign * b[i];
            result[i] = i + 1 < digit_count ? carry & digit_mask : carry;
            carry >>= digit_bits;
        }
        return result;
    }

    /// The next 62 steps, which depend only on the low 62 bits of f (odd) and g.
    static Transition divsteps(std::int64_t& delta, Limb f, Limb g) {
        Limb u = 1, v = 0, q = 0, r = 1;
        for (std::int64_t left = digit_bits;;) {
            const int zeros = std::countr_zero(g | Limb{1} << left);
            g >>= zeros;
            u <<= zeros;
            v <<= zeros;
            delta += zeros;
            left -= zeros;
            if (left == 0) break;
            if (delta > 0) {
                delta = -delta;
                std::swap(f, g);
                std::swap(u, q);
                std::swap(v, r);
                g = -g;
                q = -q;
                r = -r;
            }
            // No swap can come in the next 1 - delta steps, so clear that many bits of g at once, up to six:
            // f (f^2 - 2) is -1/f modulo 64.
            const std::int64_t count = std::min({1 - delta, left, std::int64_t{6}});
            const Limb multiple = g * f * (f * f - 2) & ((Limb{1} << count) - 1);
            g += multiple * f;
            q += multiple * u;
            r += multiple * v;
        }
        return {static_cast<std::int64_t>(u), static_cast<std::int64_t>(v), static_cast<std::int64_t>(q),
                static_cast<std::int64_t>(r)};
    }

    /// Applies the transition exactly, or modulo p by first adding the multiple of p that clears the low digit.
    template <bool modular>
    static void apply(const Transition& step, Signed& x, Signed& y) {
        using Wide = __int128_t;
        Wide next_x = 0, next_y = 0;
        std::int64_t clear_x = 0, clear_y = 0;
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < digit_count; ++i) {
            next_x += Wide{step.u} * x[i] + Wide{step.v} * y[i];
            next_y += Wide{step.q} * x[i] + Wide{step.r} * y[i];
            if constexpr (modular) {
                if (i == 0) {
                    clear_x = static_cast<std::int64_t>(static_cast<Limb>(next_x) * M::negated_inverse) & digit_mask;
                    clear_y = static_cast<std::int64_t>(static_cast<Limb>(next_y) * M::negated_inverse) & digit_mask;
                }
                next_x += Wide{clear_x} * prime[i];
                next_y += Wide{clear_y} * prime[i];
            }
            if (i > 0) {
                x[i - 1] = static_cast<std::int64_t>(next_x) & digit_mask;
                y[i - 1] = static_cast<std::int64_t>(next_y) & digit_mask;
            }
            next_x >>= digit_bits;
            next_y >>= digit_bits;
        }
        x.back() = static_cast<std::int64_t>(next_x);
        y.back() = static_cast<std::int64_t>(next_y);
    }
};

}  // namespace millrace
