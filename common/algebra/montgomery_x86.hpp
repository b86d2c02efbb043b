#pragma once

#include "common/algebra/cpu_path.hpp"
#include "common/algebra/limbs_x86.hpp"
#include "common/algebra/montgomery_portable.hpp"

namespace millrace {

/// Montgomery arithmetic on x86-64, with `MontgomeryPortable`'s contract. A product tests for MULX and ADX itself:
/// the branch is always predicted, and everything above it is compiled once.
template <class M>
struct MontgomeryX86 {
    using Int = typename M::Int;
    static constexpr std::size_t N = M::limb_count;

    [[gnu::always_inline]] static Int add(const Int& a, const Int& b) {
        Limb t[N];
        copy(t, a.limb);
        x86::add<N>(t, b.limb);
        return finish(t);
    }

    [[gnu::always_inline]] static Int subtract(const Int& a, const Int& b) {
        Limb t[N];
        Limb correction[N];
        copy(t, a.limb);
        const Limb borrowed = x86::subtract<N>(t, b.limb);
        MILLRACE_UNROLL
        for (std::size_t j = 0; j < N; ++j) correction[j] = M::p.limb[j] & borrowed;
        x86::add<N>(t, correction);
        Int result;
        copy(result.limb, t);
        return result;
    }

    [[gnu::noinline]] static Int multiply(const Int& a, const Int& b) {
        if (__builtin_expect(active_cpu_path == CpuPath::portable, 0)) return portable_multiply(a, b);
        Limb t[N + 1];
        x86::set_row(t, a, b.limb[0]);
        reduce_row(t);
        MILLRACE_UNROLL
        for (std::size_t i = 1; i < N; ++i) {
            x86::add_row(t, a, b.limb[i]);
            reduce_row(t);
        }
        return finish(t);
    }

    [[gnu::always_inline]] static Int square(const Int& a) { return multiply(a, a); }

    [[gnu::noinline]] static Int sum_of_products(const Int& a, const Int& b, const Int& c, const Int& d) {
        if (__builtin_expect(active_cpu_path == CpuPath::portable, 0)) return portable_sum_of_products(a, b, c, d);
        Limb t[N + 1];
        x86::set_row(t, a, b.limb[0]);
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < N; ++i) {
            if (i > 0) x86::add_row(t, a, b.limb[i]);
            x86::add_row(t, c, d.limb[i]);
            reduce_row(t);
        }
        return finish(t);
    }

private:
    [[gnu::noinline]] static Int portable_multiply(const Int& a, const Int& b) {
        return MontgomeryPortable<M>::multiply(a, b);
    }

    [[gnu::noinline]] static Int portable_sum_of_products(const Int& a, const Int& b, const Int& c, const Int& d) {
        return MontgomeryPortable<M>::sum_of_products(a, b, c, d);
    }

    [[gnu::always_inline]] static void copy(Limb* to, const Limb* from) {
        MILLRACE_UNROLL
        for (std::size_t j = 0; j < N; ++j) to[j] = from[j];
    }

    [[gnu::always_inline]] static void reduce_row(Limb (&t)[N + 1]) {
        x86::add_row(t, M::p, t[0] * M::negated_inverse);
        copy(t, t + 1);
        t[N] = 0;
    }

    /// From below 2p to below p.
    [[gnu::always_inline]] static Int finish(Limb* t) {
        x86::subtract_if_fits(t, M::p);
        Int result;
        copy(result.limb, t);
        return result;
    }
};

}  // namespace millrace
