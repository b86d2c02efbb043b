#pragma once

#include <algorithm>

#include "common/algebra/field.hpp"
#include "common/algebra/lanes/lane_columns.hpp"

namespace millrace::lanes {

/// One integer in each lane, in limbs of 52 bits, that stands for a residue of Fp. The limbs span
/// R' = 2^(52 limb_count). It checks no bounds: `Lazy` does, in its types.
template <class LaneType, class Fp>
struct LaneIntegers {
    using Lanes = LaneType;
    using Vector = typename Lanes::Vector;
    using M = typename Fp::M;

    static constexpr unsigned word_count = M::limb_count;
    static constexpr unsigned limb_count = 64 * word_count / limb_bits + 1;
    static constexpr unsigned top = limb_count - 1;
    /// R' / R = 2^excess_bits.
    static constexpr unsigned excess_bits = limb_bits * limb_count - 64 * word_count;
    /// At most R' / p.
    static constexpr Limb headroom = Limb{1} << (limb_bits * limb_count - M::bits);

    struct Limbs {
        Vector limb[limb_count];
    };

    static constexpr Vector splat(Limb limb) {
        if constexpr (Lanes::width == 4) {
            return Vector{limb, limb, limb, limb};
        } else {
            return Vector{limb, limb, limb, limb, limb, limb, limb, limb};
        }
    }

    template <std::size_t count>
    static constexpr auto splat_all(const std::array<Limb, count>& limbs) {
        struct {
            Vector of[count];
        } vectors{};
        for (unsigned i = 0; i < count; ++i) vectors.of[i] = splat(limbs[i]);
        return vectors;
    }

    /// factor * p, with `borrowed` units of each limb lent to the one below.
    static constexpr Limbs multiple_of_p(Limb factor, Limb borrowed) {
        Limbs result{};
        DoubleLimb carry = 0;
        for (unsigned i = 0; i < limb_count; ++i, carry >>= limb_bits) {
            carry += DoubleLimb{M::p.bits(i * limb_bits, limb_bits)} * factor;
            result.limb[i] = splat((static_cast<Limb>(carry) & limb_mask) + (i < top ? borrowed << limb_bits : 0) -
                                   (i > 0 ? borrowed : 0));
        }
        return result;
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

    /// From below 2^11 p to carried and barely above p at most, by a quotient guessed low from the top limb.
    MILLRACE_LANE_INLINE static void reduce(Limbs& out, const Limbs& value) {
        constexpr unsigned dropped = std::max(top_bits, 20U) - 20;
        constexpr Limb reciprocal = (Limb{1} << 40) / ((p_top >> dropped) + 1);
        const Vector quotient = Lanes::multiply_short(value.limb[top] >> dropped, Vector{} + reciprocal) >> 40;
        const Limbs& complement = in_memory(minus_p);
        Vector t[limb_count + 1] = {};
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t[i] = value.limb[i];
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i)
            Lanes::multiply_add_short(t[i], t[i + 1], quotient, complement.limb[i]);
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

    /// R' - p. Since p is odd, the 1 that completes the negation never carries.
    static constexpr Limbs minus_p = [] {
        Limbs result{};
        for (unsigned i = 0; i < limb_count; ++i)
            result.limb[i] = splat(limb_mask - M::p.bits(i * limb_bits, limb_bits) + (i == 0));
        return result;
    }();
};

}  // namespace millrace::lanes
