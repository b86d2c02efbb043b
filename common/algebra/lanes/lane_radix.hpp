#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "common/algebra/field.hpp"
#include "common/algebra/lanes/lane_words.hpp"

namespace millrace::lanes {

/// One integer in each lane, in limbs narrow enough to multiply there, and Montgomery arithmetic on them with
/// R' = 2^(limb_bits * limb_count). It checks no bounds: `Lazy` does, in its types.
template <class LaneType, class Fp>
struct Radix {
    using Lanes = LaneType;
    using Vector = typename Lanes::Vector;
    using M = typename Fp::M;

    static constexpr unsigned word_count = M::limb_count;
    static constexpr unsigned limb_count = (64 * word_count + Lanes::max_limb_bits) / Lanes::max_limb_bits;
    /// Where the lane type leaves the choice, limbs are no wider than they must be, which leaves room for sums.
    static constexpr unsigned limb_bits =
        Lanes::splits_products ? Lanes::max_limb_bits : 64 * word_count / limb_count + 1;
    static constexpr Limb limb_mask = (Limb{1} << limb_bits) - 1;
    static constexpr unsigned top = limb_count - 1;
    /// R' / R = 2^excess_bits.
    static constexpr unsigned excess_bits = limb_bits * limb_count - 64 * word_count;
    /// At most R' / p.
    static constexpr Limb headroom = Limb{1} << (limb_bits * limb_count - M::bits);

    struct Limbs {
        Vector limb[limb_count];
    };

    /// factor * p, with `borrowed` units of each limb lent to the one below.
    static constexpr Limbs multiple_of_p(Limb factor, Limb borrowed) {
        Limb limbs[limb_count] = {};
        DoubleLimb carry = 0;
        for (unsigned i = 0; i < limb_count; ++i, carry >>= limb_bits) {
            carry += DoubleLimb{M::p.bits(i * limb_bits, limb_bits)} * factor;
            limbs[i] =
                (static_cast<Limb>(carry) & limb_mask) + (i < top ? borrowed << limb_bits : 0) - (i > 0 ? borrowed : 0);
        }
        return broadcast(limbs, std::make_index_sequence<limb_count>{});
    }

    /// The words at `rows[lane] + offset`.
    MILLRACE_LANE_INLINE static void load(Limbs& out, const Limb* const* rows, std::size_t offset) {
        Vector words[word_count];
        gather_words<Lanes, word_count>(words, rows, offset);
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) {
            const unsigned word = i * limb_bits / 64, shift = i * limb_bits % 64;
            Vector limb = words[word] >> shift;
            if (shift + limb_bits > 64 && word + 1 < word_count) limb |= words[word + 1] << (64 - shift);
            out.limb[i] = i < top ? limb & limb_mask : limb;
        }
    }

    /// `value` is carried and below R.
    MILLRACE_LANE_INLINE static void store(const Limbs& value, Limb* const* rows, std::size_t offset) {
        Vector words[word_count] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) {
            const unsigned word = i * limb_bits / 64, shift = i * limb_bits % 64;
            words[word] |= value.limb[i] << shift;
            if (shift + limb_bits > 64 && word + 1 < word_count) words[word + 1] |= value.limb[i] >> (64 - shift);
        }
        scatter_words<Lanes, word_count>(words, rows, offset);
    }

    /// Moves every limb's excess to the next. The top limb keeps its own.
    MILLRACE_LANE_INLINE static void carry(Vector* out, const Vector* in) {
        Vector current = in[0];
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < top; ++i) {
            const Vector next = in[i + 1] + (current >> limb_bits);
            out[i] = current & limb_mask;
            current = next;
        }
        out[top] = current;
    }

    /// a b / R', carried. `out` may be an operand.
    [[gnu::noinline]] static void multiply(Limbs& out, const Limbs& a, const Limbs& b) {
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) {
            add_row(t, a, b.limb[i]);
            reduce_row(t);
        }
        carry(out.limb, t);
    }

    /// (a b + c d) / R'.
    [[gnu::noinline]] static void sum_of_products(Limbs& out, const Limbs& a, const Limbs& b, const Limbs& c,
                                                  const Limbs& d) {
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) {
            add_row(t, a, b.limb[i]);
            add_row(t, c, d.limb[i]);
            reduce_row(t);
        }
        carry(out.limb, t);
    }

    /// A number that every lane shares, in limbs.
    using Shared = Limb[limb_count];

    /// The most terms that `weighted_sum` takes. Their sum over R' is then below p.
    static constexpr std::size_t max_weighted_terms = 30;

    /// The sum of weights[k] values[indices[k]] / R', plus `constant`: carried, and below 3p. Every operand is carried
    /// and below p.
    [[gnu::noinline]] static void weighted_sum(Limbs& out, const Limbs* values, const std::uint16_t* indices,
                                               const Shared* weights, std::size_t count, const Shared& constant) {
        static_assert(max_weighted_terms <= headroom);
        // Where whole products are summed, a column has room for so many of them.
        constexpr std::size_t room = Lanes::splits_products ? 1024 : (std::size_t{1} << (64 - 2 * limb_bits)) - 1;
        Vector t[limb_count + 1] = {};
        for (std::size_t i = 0, products = 0; i < limb_count; ++i, products += count + 1) {
            if (products + count + 1 > room) {
                carry(t, t);
                products = 0;
            }
            for (std::size_t k = 0; k < count; ++k) add_row(t, values[indices[k]], Vector{} + weights[k][i]);
            reduce_row(t);
        }
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t[i] += constant[i];
        carry(out.limb, t);
    }

    /// a / R', carried and at most p. `a` is carried.
    [[gnu::noinline]] static void leave_montgomery_form(Limbs& out, const Limbs& a) {
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t[i] = a.limb[i];
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) reduce_row(t);
        carry(out.limb, t);
    }

    /// `a` is carried.
    [[gnu::noinline]] static void square(Limbs& out, const Limbs& a) {
        if constexpr (Lanes::splits_products) return multiply(out, a, a);  // A doubled limb would not fit.
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) {
            Lanes::multiply_add(t[i], t[i + 1], a.limb[i], a.limb[i]);
            add_row(t, a, a.limb[i] + a.limb[i], i + 1);
            reduce_row(t);
        }
        carry(out.limb, t);
    }

    /// From below 2^11 p to carried and barely above p at most, by a quotient guessed low from the top limb.
    MILLRACE_LANE_INLINE static void reduce(Limbs& out, const Limbs& value) {
        constexpr unsigned dropped = std::max(top_bits, 20U) - 20;
        constexpr Limb reciprocal = (Limb{1} << 40) / ((p_top >> dropped) + 1);
        const Vector quotient = Lanes::multiply_low(value.limb[top] >> dropped, Vector{} + reciprocal) >> 40;
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t[i] = value.limb[i];
        add_row(t, minus_p, quotient);
        carry(out.limb, t);
        out.limb[top] &= limb_mask;
    }

    /// From carried and below 2p to below p.
    MILLRACE_LANE_INLINE static void subtract_p_if_fits(Limbs& value) {
        if (__builtin_expect(!Lanes::any((value.limb[top] - p_top) >> 63 ^ 1), 1)) return;
        Vector t[limb_count];
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t[i] = value.limb[i] + minus_p.limb[i];
        carry(t, t);
        const Vector keep = (t[top] >> limb_bits) - 1;
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) value.limb[i] = (value.limb[i] & keep) | (t[i] & limb_mask & ~keep);
    }

private:
    static constexpr unsigned top_bits = M::bits - top * limb_bits;
    static constexpr Limb p_top = M::p.bits(top * limb_bits, limb_bits);
    static_assert(top_bits >= 16, "the guessed quotient needs a top limb of some size");

    template <std::size_t... i>
    static constexpr Limbs broadcast(const Limb (&limbs)[limb_count], std::index_sequence<i...>) {
        if constexpr (Lanes::width == 4) {
            return {{Vector{limbs[i], limbs[i], limbs[i], limbs[i]}...}};
        } else {
            return {{Vector{limbs[i], limbs[i], limbs[i], limbs[i], limbs[i], limbs[i], limbs[i], limbs[i]}...}};
        }
    }

    /// R' - p. Since p is odd, the 1 that completes the negation never carries.
    static constexpr Limbs complement_of_p() {
        Limb limbs[limb_count] = {};
        for (unsigned i = 0; i < limb_count; ++i) limbs[i] = limb_mask - M::p.bits(i * limb_bits, limb_bits) + (i == 0);
        return broadcast(limbs, std::make_index_sequence<limb_count>{});
    }

    static constexpr Limbs p = multiple_of_p(1, 0);
    static constexpr Limbs minus_p = complement_of_p();

    MILLRACE_LANE_INLINE static void add_row(Vector* t, const Limbs& row, const Vector& factor, unsigned first = 0) {
        // Hiding the address keeps the row in memory, as operands. The sums need the registers.
        const Vector* limbs = row.limb;
        asm volatile("" : "+r"(limbs));
        MILLRACE_LANE_UNROLL
        for (unsigned j = first; j < limb_count; ++j) Lanes::multiply_add(t[j], t[j + 1], factor, limbs[j]);
    }

    /// t /= 2^limb_bits, modulo p.
    MILLRACE_LANE_INLINE static void reduce_row(Vector* t) {
        Vector factor = Lanes::multiply_low(t[0], Vector{} + (M::negated_inverse & limb_mask));
        if constexpr (!Lanes::splits_products) factor &= limb_mask;
        add_row(t, p, factor);
        t[1] += t[0] >> limb_bits;
        MILLRACE_LANE_UNROLL
        for (unsigned j = 0; j < limb_count; ++j) t[j] = t[j + 1];
        t[limb_count] = Vector{};
    }
};

}  // namespace millrace::lanes
