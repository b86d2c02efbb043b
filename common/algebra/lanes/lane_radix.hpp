#pragma once

#include <array>

#include "common/algebra/lanes/lane_integers.hpp"

namespace millrace::lanes {

/// Montgomery products in lanes, which divide by R'. Each exceeds the exact quotient by hardly more than p.
///
/// Montgomery's steps each wait for the one before, and would leave the multipliers idle. So only two columns are
/// cleared that way. The lower ones are *folded*: each is multiplied by its weight modulo p, all at once.
template <class Lanes, class Fp>
class Radix : public LaneIntegers<Lanes, Fp> {
    using Integers = LaneIntegers<Lanes, Fp>;
    using Factor = typename Lanes::Factor;
    using Wide = Columns<Lanes, 2 * Integers::limb_count>;

public:
    using Integers::headroom, Integers::limb_count, Integers::top;
    using typename Integers::Limbs, typename Integers::M, typename Integers::Vector;

    static constexpr unsigned folded = limb_count - 2;

    struct Factors {
        Factor of[limb_count];

        Factors() = default;

        MILLRACE_LANE_INLINE explicit Factors(const Limbs& value) {
            MILLRACE_LANE_UNROLL
            for (unsigned i = 0; i < limb_count; ++i) of[i] = Lanes::factor(value.limb[i]);
        }
    };

    /// A factor whose share of the folding has been done, for several products. Row i is the factor times
    /// 2^(52 (i - folded)), modulo p.
    struct Prepared {
        Factors rows[folded + 1];
    };

    [[gnu::noinline]] static void prepare(Prepared& out, Limbs value) {
        using Step = Columns<Lanes, limb_count + 1>;
        static constexpr auto corrections = Integers::splat_all(Step::corrections([] {
            typename Step::Terms terms{};
            std::fill_n(terms.begin(), limb_count, 1);
            return terms;
        }()));
        const Factors& p = in_memory(weights).rows[folded];
        const auto& lacking = in_memory(corrections);
        for (unsigned row = folded; row > 0; --row) {
            out.rows[row] = Factors(value);
            const Factor multiple = clearing(value.limb[0]);
            Step t;
            MILLRACE_LANE_UNROLL
            for (unsigned k = 0; k < limb_count; ++k) {
                t.sum[k] += value.limb[k] + lacking.of[k];
                t.add_product(k, multiple, p.of[k]);
                const Vector limb = t.carry(k);
                if (k > 0) value.limb[k - 1] = limb;
            }
            value.limb[top] = t.sum[limb_count] + lacking.of[limb_count];
        }
        out.rows[0] = Factors(value);
    }

    /// a b / R'. With five limbs, it takes 35 limb products for the usual 50.
    [[gnu::noinline]] static void multiply(Limbs& out, const Limbs& a, const Prepared& b) {
        static constexpr auto corrections = corrections_with(terms_of(1, folded), folded);
        const Factors x(a);
        fold_and_clear(out, {}, in_memory(corrections), x.of, b,
                       [&](Wide& t, unsigned k) MILLRACE_LANE_LAMBDA { add_column(t, k, x, b.rows[folded], folded); });
    }

    /// a b / R', carried. Here and below, operands are carried, and `out` may be one of them.
    [[gnu::noinline]] static void multiply(Limbs& out, const Limbs& a, const Limbs& b) {
        const Factors x(a), y(b);
        divide_by_radix<1>(out, [&](Wide& t, unsigned k) MILLRACE_LANE_LAMBDA { add_column(t, k, x, y); });
    }

    [[gnu::noinline]] static void square(Limbs& out, const Limbs& a) {
        const Factors x(a);
        Wide cross;
        divide_by_radix<1>(out, [&](Wide& t, unsigned k) MILLRACE_LANE_LAMBDA {
            MILLRACE_LANE_UNROLL
            for (unsigned i = 0; i < limb_count; ++i) {
                if (2 * i < k && k - i < limb_count) cross.add_product(k, x.of[i], x.of[k - i]);
            }
            t.sum[k] += cross.sum[k] + cross.sum[k];
            if (k % 2 == 0) t.add_product(k, x.of[k / 2], x.of[k / 2]);
        });
    }

    /// (a b + c d) / R'.
    [[gnu::noinline]] static void sum_of_products(Limbs& out, const Limbs& a, const Limbs& b, const Limbs& c,
                                                  const Limbs& d) {
        const Factors w(a), x(b), y(c), z(d);
        divide_by_radix<2>(out, [&](Wide& t, unsigned k) MILLRACE_LANE_LAMBDA {
            add_column(t, k, w, x);
            add_column(t, k, y, z);
        });
    }

    /// A number that every lane shares, in limbs.
    using Shared = Limb[limb_count];

    /// The most terms that `weighted_sum` takes. Their sum over R' is then below p.
    static constexpr std::size_t max_weighted_terms = 30;

    /// The sum of weights[k] values[indices[k]] / R', plus `constant`: carried, and below 3p. Every operand is carried
    /// and below p.
    [[gnu::noinline]] static void weighted_sum(Limbs& out, const Limbs* values, const std::uint16_t* indices,
                                               const Shared* weights, std::size_t count, const Shared& constant) {
        static_assert(max_weighted_terms <= headroom && (max_weighted_terms + 1) * limb_count * 2 <= Wide::max_terms);
        Wide t;
        for (std::size_t term = 0; term < count; ++term) {
            const Factors value(values[indices[term]]);
            MILLRACE_LANE_UNROLL
            for (unsigned i = 0; i < limb_count; ++i) {
                const Factor weight = Lanes::factor(Vector{} + weights[term][i]);
                MILLRACE_LANE_UNROLL
                for (unsigned j = 0; j < limb_count; ++j) t.add_product(i + j, weight, value.of[j]);
            }
        }
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t.sum[limb_count + i] += constant[i];
        constexpr auto for_each_term = Wide::corrections(terms_of(1), 2 * limb_count);
        MILLRACE_LANE_UNROLL
        for (unsigned k = 0; k < 2 * limb_count; ++k) t.sum[k] += for_each_term[k] * count;
        divide_by_radix<0>(
            out, [](Wide&, unsigned) {}, t);
    }

    /// a / R', carried and below 2p.
    [[gnu::noinline]] static void leave_montgomery_form(Limbs& out, const Limbs& a) {
        divide_by_radix<0>(out, [&](Wide& t, unsigned k) MILLRACE_LANE_LAMBDA {
            if (k < limb_count) t.sum[k] += a.limb[k];
        });
    }

private:
    /// The rows that fold a plain product. The last is p.
    static constexpr Prepared weights = [] {
        Prepared result{};
        typename M::Int value{1};
        for (unsigned row = folded + 1; row-- > 0;) {
            for (unsigned i = 0; i < limb_count; ++i)
                result.rows[row].of[i] = Lanes::constant((row == folded ? M::p : value).bits(i * limb_bits, limb_bits));
            for (unsigned bit = 0; bit < limb_bits; ++bit) value = (value.bit(0) ? value + M::p : value) >> 1;
        }
        return result;
    }();

    /// Of a b, leaving out a's limbs below `first`.
    MILLRACE_LANE_INLINE static void add_column(Wide& t, unsigned k, const Factors& a, const Factors& b,
                                                unsigned first = 0) {
        MILLRACE_LANE_UNROLL
        for (unsigned i = first; i < limb_count; ++i) {
            if (i <= k && k - i < limb_count) t.add_product(k, a.of[i], b.of[k - i]);
        }
    }

    /// What `add_column` gives each column, for so many whole products.
    static constexpr typename Wide::Terms terms_of(unsigned products, unsigned first = 0) {
        typename Wide::Terms terms{};
        for (unsigned i = first * limb_count; i < limb_count * limb_count; ++i)
            terms[i / limb_count + i % limb_count] += products;
        return terms;
    }

    /// For those terms and the ones that `fold_and_clear` adds.
    static constexpr auto corrections_with(typename Wide::Terms terms, unsigned first_column) {
        for (unsigned i = 0; i < limb_count; ++i) {
            terms[folded + i] += folded + 1;
            terms[folded + i + 1] += 1;
        }
        return Integers::splat_all(Wide::corrections(terms, first_column));
    }

    /// The multiple of p that clears a column.
    MILLRACE_LANE_INLINE static Factor clearing(const Vector& column) {
        return Lanes::factor(Lanes::multiply_low(column, M::negated_inverse & limb_mask));
    }

    /// Divides by R' the number whose column k `add_terms(t, k)` adds to `t`, with the terms of so many `products`.
    template <unsigned products>
    MILLRACE_LANE_INLINE static void divide_by_radix(Limbs& out, const auto& add_terms, Wide t = {}) {
        static constexpr auto corrections = corrections_with(terms_of(products), 0);
        const auto& lacking = in_memory(corrections);
        Factor low[folded];
        MILLRACE_LANE_UNROLL
        for (unsigned k = 0; k < folded; ++k) {
            if constexpr (Lanes::low_is_signed) t.sum[k] += lacking.of[k];
            add_terms(t, k);
            low[k] = Lanes::factor(t.carry(k));
        }
        fold_and_clear(out, t, lacking, low, in_memory(weights), add_terms);
    }

    /// The rest of that, from column `folded` on. It adds each of the `low` limbs times its row.
    MILLRACE_LANE_INLINE static void fold_and_clear(Limbs& out, Wide t, const auto& lacking, const Factor* low,
                                                    const Prepared& by, const auto& add_terms) {
        const Factors& p = in_memory(weights).rows[folded];
        const auto add_independent = [&](unsigned k) MILLRACE_LANE_LAMBDA {
            if constexpr (Lanes::low_is_signed) t.sum[k] += lacking.of[k];
            add_terms(t, k);
            MILLRACE_LANE_UNROLL
            for (unsigned i = 0; i < folded; ++i) {
                if (k - folded < limb_count) t.add_product(k, low[i], by.rows[i].of[k - folded]);
            }
        };
        // Work that needs neither step fills the time that each takes. A column is corrected before its last product.
        add_independent(folded);
        const Factor first = clearing(t.sum[folded] + Lanes::low_offset);
        add_independent(folded + 1);
        add_independent(folded + 2);
        t.add_product(folded, first, p.of[0]);
        t.add_product(folded + 1, first, p.of[1]);
        add_independent(folded + 3);
        t.carry(folded);
        const Factor second = clearing(t.sum[folded + 1] + Lanes::low_offset);
        MILLRACE_LANE_UNROLL
        for (unsigned k = folded + 4; k < 2 * limb_count; ++k) add_independent(k);
        MILLRACE_LANE_UNROLL
        for (unsigned i = 2; i < limb_count; ++i) t.add_product(folded + i, first, p.of[i]);
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < limb_count; ++i) t.add_product(folded + 1 + i, second, p.of[i]);
        t.carry(folded + 1);
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < top; ++i) out.limb[i] = t.carry(limb_count + i);
        out.limb[top] = t.sum[limb_count + top];
    }
};

}  // namespace millrace::lanes
