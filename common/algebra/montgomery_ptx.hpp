#pragma once

#include "common/algebra/carry_ptx.hpp"
#include "common/algebra/modulus.hpp"

namespace millrace {

/// Montgomery arithmetic on a GPU, in 32-bit words. Operands and results are below p.
template <class M>
struct MontgomeryPtx {
    using Int = typename M::Int;

    static __device__ __forceinline__ Int add(const Int& a, const Int& b) {
        const Words x = split(a);
        const Words y = split(b);
        Words sum;
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) sum.at[i] = ptx::add(ptx::link_at(i, N), x.at[i], y.at[i]);
        return reduce_once(sum);
    }

    static __device__ __forceinline__ Int subtract(const Int& a, const Int& b) {
        constexpr Words p = split(M::p);
        Words difference = split(a);
        const Word borrow = subtract_words(difference, split(b));
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) difference.at[i] = ptx::add(ptx::link_at(i, N), difference.at[i], p.at[i] & borrow);
        return join(difference);
    }

    /// a b / R.
    static __device__ __forceinline__ Int multiply(const Int& a, const Int& b) {
        const Words x = split(a);
        const Words y = split(b);
        Accumulator total(x, y.at[0]);
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) {
            if (i > 0) total.add_row(x, y.at[i]);
            total.reduce_row(i);
        }
        return total.finish();
    }

    /// Row i multiplies word i by itself and by twice the words above it, which saves N (N - 1) / 2 products.
    static __device__ __forceinline__ Int square(const Int& a) {
        if constexpr (!has_two_spare_bits) {
            return multiply(a, a);
        } else {
            const Words x = split(a);
            Accumulator total(square_row(x, 0), x.at[0]);
            MILLRACE_UNROLL
            for (int i = 0; i < N; ++i) {
                if (i > 0) total.add_row(square_row(x, i), x.at[i], i);
                total.reduce_row(i);
            }
            return total.finish();
        }
    }

    /// (a b + c d) / R with one reduction. Needs 4p < R.
    static __device__ __forceinline__ Int sum_of_products(const Int& a, const Int& b, const Int& c, const Int& d) {
        const Words x = split(a);
        const Words y = split(b);
        const Words z = split(c);
        const Words w = split(d);
        Accumulator total(x, y.at[0]);
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) {
            if (i > 0) total.add_row(x, y.at[i]);
            total.add_row(z, w.at[i]);
            total.reduce_row(i);
        }
        return total.finish();
    }

private:
    using Word = ptx::Word;
    using Link = ptx::Link;
    static constexpr int N = 2 * M::limb_count;
    static constexpr bool has_two_spare_bits = M::bits + 2 <= 32 * N;

    struct Words {
        Word at[N];
    };

    /// The sum even + odd 2^32 + stray. Products of a row's even words tile `even` without overlap, and those of its
    /// odd words tile `odd`, so each is one carry chain of wide multiplications.
    ///
    /// If the rows of one step add up to at most R - p, the sum stays below R between steps and below 2^32 R within
    /// one, so `odd` never carries out. One row below p needs a spare bit; two rows, or a doubled one, need two.
    struct Accumulator {
        Words even, odd;
        Word stray = 0;

        __device__ __forceinline__ Accumulator(const Words& row, Word factor) {
            MILLRACE_UNROLL
            for (int j = 0; j < N; j += 2) {
                ptx::multiply_wide(even.at[j], even.at[j + 1], row.at[j], factor);
                ptx::multiply_wide(odd.at[j], odd.at[j + 1], row.at[j + 1], factor);
            }
        }

        /// Adds `factor` times the words of `row` from `first` on.
        __device__ __forceinline__ void add_row(const Words& row, Word factor, int first = 0) {
            add_odd_words(row, factor, first, false);
            add_even_words(row, factor, first);
        }

        /// Adds the multiple of p that clears the lowest word, then drops that word: the two halves change places.
        __device__ __forceinline__ void reduce_row(int step) {
            constexpr Words p = split(M::p);
            if (step > 0) even.at[0] = ptx::add(Link::first, even.at[0], stray);
            const Word factor = even.at[0] * negated_inverse();
            add_odd_words(p, factor, 0, step > 0);
            add_even_words(p, factor, 0);

            const Words shifted = even;
            even = odd;
            stray = shifted.at[1];
            MILLRACE_UNROLL
            for (int j = 0; j < N; ++j) odd.at[j] = j + 2 < N ? shifted.at[j + 2] : 0;
        }

        /// The sum is below 2p.
        __device__ __forceinline__ Int finish() const {
            Words sum;
            MILLRACE_UNROLL
            for (int j = 0; j < N; ++j)
                sum.at[j] = ptx::add(ptx::link_at(j, N), even.at[j], j == 0 ? stray : odd.at[j - 1]);
            return reduce_once(sum);
        }

        __device__ __forceinline__ void add_odd_words(const Words& row, Word factor, int first, bool carry_in) {
            MILLRACE_UNROLL
            for (int j = 1; j < N; j += 2) {
                if (j < first) continue;
                ptx::multiply_add_wide(carry_in || j >= first + 2, odd.at[j - 1], odd.at[j], row.at[j], factor);
            }
        }

        __device__ __forceinline__ void add_even_words(const Words& row, Word factor, int first) {
            MILLRACE_UNROLL
            for (int j = 0; j < N; j += 2) {
                if (j >= first) ptx::multiply_add_wide(j >= first + 2, even.at[j], even.at[j + 1], row.at[j], factor);
            }
            if (first < N - 1) odd.at[N - 1] = ptx::add(Link::last, odd.at[N - 1], 0);
        }
    };

    static __device__ __forceinline__ Word negated_inverse() {
        constexpr auto value = static_cast<Word>(M::negated_inverse);
        return value == ~Word{0} ? ptx::opaque_minus_one : value;
    }

    /// Word `index` of x, under twice the number that the words above it make. Lower words are left as they are.
    static __device__ __forceinline__ Words square_row(const Words& x, int index) {
        Words row = x;
        MILLRACE_UNROLL
        for (int j = 1; j < N; ++j) {
            if (j > index) row.at[j] = __funnelshift_l(j == index + 1 ? 0 : x.at[j - 1], x.at[j], 1);
        }
        return row;
    }

    /// a -= b modulo R. Returns all ones if it borrowed, and otherwise zero.
    static __device__ __forceinline__ Word subtract_words(Words& a, const Words& b) {
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) a.at[i] = ptx::subtract(ptx::link_at(i, N + 1), a.at[i], b.at[i]);
        return ptx::subtract(Link::last, 0, 0);
    }

    static __device__ __forceinline__ Int reduce_once(const Words& value) {
        constexpr Words p = split(M::p);
        Words reduced = value;
        const bool below = subtract_words(reduced, p) != 0;
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) reduced.at[i] = below ? value.at[i] : reduced.at[i];
        return join(reduced);
    }

    static constexpr __device__ __forceinline__ Words split(const Int& value) {
        Words words{};
        MILLRACE_UNROLL
        for (int i = 0; i < N; ++i) words.at[i] = static_cast<Word>(value.limb[i / 2] >> (i % 2 * 32));
        return words;
    }

    static __device__ __forceinline__ Int join(const Words& words) {
        Int value;
        MILLRACE_UNROLL
        for (int i = 0; i < N; i += 2) {
            asm("mov.b64 %0, {%1, %2};" : "=l"(value.limb[i / 2]) : "r"(words.at[i]), "r"(words.at[i + 1]));
        }
        return value;
    }
};

}  // namespace millrace
