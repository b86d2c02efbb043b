#pragma once

#include "common/algebra/lanes/lane_radix.hpp"

namespace millrace::lanes {

/// A residue in each lane, as an integer below `bound` times p whose limbs are below `slack` times 2^limb_bits.
/// Sums only widen the type. A product carries its operands if their types call for it, and an expression that
/// could overflow does not compile.
template <class R, Limb bound, Limb slack = 1>
struct Lazy : R::Limbs {
    static_assert(bound <= R::headroom && slack <= Limb{1} << (63 - limb_bits));

    Lazy() = default;

    template <Limb other_bound, Limb other_slack>
    requires(other_bound <= bound && other_slack <= slack) MILLRACE_LANE_INLINE
        Lazy(const Lazy<R, other_bound, other_slack>& other) {
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < R::limb_count; ++i) this->limb[i] = other.limb[i];
    }
};

/// The residues at `rows[lane] + offset`, in words.
template <class R>
MILLRACE_LANE_INLINE Lazy<R, 1> load(const Limb* const* rows, std::size_t offset = 0) {
    Lazy<R, 1> out;
    R::load(out, rows, offset);
    return out;
}

template <class R>
MILLRACE_LANE_INLINE void store(const Lazy<R, 1>& value, Limb* const* rows, std::size_t offset = 0) {
    R::store(value, rows, offset);
}

template <class R, Limb b1, Limb s1, Limb b2, Limb s2>
MILLRACE_LANE_INLINE auto operator+(const Lazy<R, b1, s1>& a, const Lazy<R, b2, s2>& b) {
    Lazy<R, b1 + b2, s1 + s2> out;
    MILLRACE_LANE_UNROLL
    for (unsigned i = 0; i < R::limb_count; ++i) out.limb[i] = a.limb[i] + b.limb[i];
    return out;
}

/// A multiple of p that is, limb by limb, no less than any `Lazy<R, bound, slack>`.
template <class R, Limb bound, Limb slack>
inline constexpr typename R::Limbs cover = R::multiple_of_p(bound + 1, slack);

template <class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE auto operator-(const Lazy<R, bound, slack>& a) {
    Lazy<R, bound + 2, slack + 1> out;
    const auto& multiple = in_memory(cover<R, bound, slack>);
    MILLRACE_LANE_UNROLL
    for (unsigned i = 0; i < R::limb_count; ++i) out.limb[i] = multiple.limb[i] - a.limb[i];
    return out;
}

template <class R, Limb b1, Limb s1, Limb b2, Limb s2>
MILLRACE_LANE_INLINE auto operator-(const Lazy<R, b1, s1>& a, const Lazy<R, b2, s2>& b) {
    Lazy<R, b1 + b2 + 1, s1 + s2 + 1> out;
    const auto& multiple = in_memory(cover<R, b2, s2>);
    MILLRACE_LANE_UNROLL
    for (unsigned i = 0; i < R::limb_count; ++i) out.limb[i] = a.limb[i] + multiple.limb[i] - b.limb[i];
    return out;
}

/// a - b in the lanes where `negate` is zero, and -a - b where it is all ones.
template <class R>
MILLRACE_LANE_INLINE auto signed_difference(const Lazy<R, 1>& a, const typename R::Vector& negate,
                                            const Lazy<R, 1>& b) {
    Lazy<R, 4, 4> out;
    const auto& multiple = in_memory(cover<R, 2, 2>);
    MILLRACE_LANE_UNROLL
    for (unsigned i = 0; i < R::limb_count; ++i) {
        out.limb[i] = (a.limb[i] ^ negate) - negate + multiple.limb[i] - b.limb[i];
    }
    return out;
}

template <class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE decltype(auto) carried(const Lazy<R, bound, slack>& a) {
    if constexpr (slack == 1) {
        return (a);
    } else {
        Lazy<R, bound> out;
        R::carry(out.limb, a.limb);
        return out;
    }
}

/// a * 2^bits.
template <unsigned bits, class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE auto shifted(const Lazy<R, bound, slack>& a) {
    if constexpr (bits > 8) {
        return shifted<bits - 8>(carried(shifted<8>(a)));
    } else {
        Lazy<R, (bound << bits), (slack << bits)> out;
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < R::limb_count; ++i) out.limb[i] = a.limb[i] << bits;
        return out;
    }
}

template <class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE Lazy<R, 2> reduced(const Lazy<R, bound, slack>& a) {
    static_assert(bound <= 2048 && slack <= 1024);
    Lazy<R, 2> out;
    R::reduce(out, a);
    return out;
}

template <class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE Lazy<R, 1> canonical(const Lazy<R, bound, slack>& a) {
    static_assert(bound <= 2048 && slack <= 1024);
    Lazy<R, 1> out;
    R::reduce(out, a);
    R::subtract_p_if_fits(out);
    return out;
}

/// a b / R'.
template <class R, Limb b1, Limb s1, Limb b2, Limb s2>
MILLRACE_LANE_INLINE Lazy<R, 2> operator*(const Lazy<R, b1, s1>& a, const Lazy<R, b2, s2>& b) {
    static_assert(b1 * b2 <= R::headroom);
    Lazy<R, 2> out;
    R::multiply(out, carried(a), carried(b));
    return out;
}

/// A reduced residue that makes cheaper products, once it has paid for about two.
template <class R>
struct PreparedFactor : R::Prepared {
    MILLRACE_LANE_INLINE explicit PreparedFactor(const Lazy<R, 1>& value) { R::prepare(*this, value); }
};

template <class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE Lazy<R, 2> operator*(const Lazy<R, bound, slack>& a, const PreparedFactor<R>& b) {
    Lazy<R, 2> out;
    R::multiply(out, carried(a), b);
    return out;
}

template <class R, Limb bound>
MILLRACE_LANE_INLINE Lazy<R, 2> square(const Lazy<R, bound>& a) {
    static_assert(bound * bound <= R::headroom);
    Lazy<R, 2> out;
    R::square(out, a);
    return out;
}

/// (a b + c d) / R'.
template <class R, Limb b1, Limb s1, Limb b2, Limb s2, Limb b3, Limb s3, Limb b4, Limb s4>
MILLRACE_LANE_INLINE Lazy<R, 2> sum_of_products(const Lazy<R, b1, s1>& a, const Lazy<R, b2, s2>& b,
                                                const Lazy<R, b3, s3>& c, const Lazy<R, b4, s4>& d) {
    static_assert(b1 * b2 + b3 * b4 <= R::headroom);
    Lazy<R, 2> out;
    R::sum_of_products(out, carried(a), carried(b), carried(c), carried(d));
    return out;
}

}  // namespace millrace::lanes
