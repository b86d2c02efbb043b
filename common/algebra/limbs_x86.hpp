#pragma once

#include "common/algebra/bigint.hpp"

/// Carry chains on 4 and 6 limbs, which compilers do not form from C++. Each function is one chain, so that the
/// compiler still allocates the registers and schedules between them.
namespace millrace::x86 {

// clang-format off
#define MILLRACE_LIMBS_4(c, t) [t0] c((t)[0]), [t1] c((t)[1]), [t2] c((t)[2]), [t3] c((t)[3])
#define MILLRACE_LIMBS_6(c, t) MILLRACE_LIMBS_4(c, t), [t4] c((t)[4]), [t5] c((t)[5])
#define MILLRACE_OTHER_4(c, u) [u0] c((u)[0]), [u1] c((u)[1]), [u2] c((u)[2]), [u3] c((u)[3])
#define MILLRACE_OTHER_6(c, u) MILLRACE_OTHER_4(c, u), [u4] c((u)[4]), [u5] c((u)[5])
#define MILLRACE_CHAIN_4(first, next) \
    first " %[u0], %[t0]\n" next " %[u1], %[t1]\n" next " %[u2], %[t2]\n" next " %[u3], %[t3]\n"
#define MILLRACE_CHAIN_6(first, next) MILLRACE_CHAIN_4(first, next) next " %[u4], %[t4]\n" next " %[u5], %[t5]\n"
#define MILLRACE_TRY(op, j) "mov %[t" #j "], %[u" #j "]\n" op " 8*" #j "(%[row]), %[u" #j "]\n"
#define MILLRACE_TRY_4 MILLRACE_TRY("sub", 0) MILLRACE_TRY("sbb", 1) MILLRACE_TRY("sbb", 2) MILLRACE_TRY("sbb", 3)
#define MILLRACE_FIRST(j, k) "mulx 8*" #j "(%[row]), %[lo], %[t" #k "]\n adc %[lo], %[t" #j "]\n"
#define MILLRACE_FIRST_4 \
    "xor %k[lo], %k[lo]\n mulx (%[row]), %[t0], %[t1]\n" MILLRACE_FIRST(1, 2) MILLRACE_FIRST(2, 3) MILLRACE_FIRST(3, 4)
#define MILLRACE_NEXT(j, k) "mulx 8*" #j "(%[row]), %[lo], %[hi]\n adox %[lo], %[t" #j "]\n adcx %[hi], %[t" #k "]\n"
#define MILLRACE_NEXT_4 \
    "xor %k[lo], %k[lo]\n" MILLRACE_NEXT(0, 1) MILLRACE_NEXT(1, 2) MILLRACE_NEXT(2, 3) MILLRACE_NEXT(3, 4)

/// t += u, modulo 2^(64 N).
template <std::size_t N>
[[gnu::always_inline]] inline void add(Limb* t, const Limb* u) {
    if constexpr (N == 4) {
        asm(MILLRACE_CHAIN_4("add", "adc") : MILLRACE_LIMBS_4("+&r", t) : MILLRACE_OTHER_4("rm", u) : "cc");
    } else {
        asm(MILLRACE_CHAIN_6("add", "adc") : MILLRACE_LIMBS_6("+&r", t) : MILLRACE_OTHER_6("rm", u) : "cc");
    }
}

/// t -= u, modulo 2^(64 N). Returns all ones after a borrow, else zero.
template <std::size_t N>
[[gnu::always_inline]] inline Limb subtract(Limb* t, const Limb* u) {
    Limb mask = 0;
    if constexpr (N == 4) {
        asm(MILLRACE_CHAIN_4("sub", "sbb") "sbb %[mask], %[mask]"
            : MILLRACE_LIMBS_4("+&r", t), [mask] "+r"(mask) : MILLRACE_OTHER_4("rm", u) : "cc");
    } else {
        asm(MILLRACE_CHAIN_6("sub", "sbb") "sbb %[mask], %[mask]"
            : MILLRACE_LIMBS_6("+&r", t), [mask] "+r"(mask) : MILLRACE_OTHER_6("rm", u) : "cc");
    }
    return mask;
}

/// t -= row, unless that would borrow. `row` must be a constant: the compiler is not told that it is read.
template <std::size_t N>
[[gnu::always_inline]] inline void subtract_if_fits(Limb* t, const BigInt<N>& row) {
    Limb u[N];
    if constexpr (N == 4) {
        asm(MILLRACE_TRY_4 MILLRACE_CHAIN_4("cmovnc", "cmovnc")
            : MILLRACE_LIMBS_4("+&r", t), MILLRACE_OTHER_4("=&r", u) : [row] "r"(&row) : "cc");
    } else {
        asm(MILLRACE_TRY_4 MILLRACE_TRY("sbb", 4) MILLRACE_TRY("sbb", 5) MILLRACE_CHAIN_6("cmovnc", "cmovnc")
            : MILLRACE_LIMBS_6("+&r", t), MILLRACE_OTHER_6("=&r", u) : [row] "r"(&row) : "cc");
    }
}

/// t[0..N] = row * factor. Needs MULX.
template <std::size_t N>
[[gnu::always_inline]] inline void set_row(Limb* t, const BigInt<N>& row, Limb factor) {
    Limb lo;
    if constexpr (N == 4) {
        asm(MILLRACE_FIRST_4 "adc $0, %[t4]"
            : MILLRACE_LIMBS_4("=&r", t), [t4] "=&r"(t[4]), [lo] "=&r"(lo)
            : [row] "r"(&row), "m"(row), "d"(factor) : "cc");
    } else {
        asm(MILLRACE_FIRST_4 MILLRACE_FIRST(4, 5) MILLRACE_FIRST(5, 6) "adc $0, %[t6]"
            : MILLRACE_LIMBS_6("=&r", t), [t6] "=&r"(t[6]), [lo] "=&r"(lo)
            : [row] "r"(&row), "m"(row), "d"(factor) : "cc");
    }
}

/// t[0..N] += row * factor, which must fit. Low halves ride the overflow flag and high halves the carry flag.
/// Needs MULX and ADX.
template <std::size_t N>
[[gnu::always_inline]] inline void add_row(Limb* t, const BigInt<N>& row, Limb factor) {
    Limb lo, hi;
    if constexpr (N == 4) {
        asm(MILLRACE_NEXT_4 "mov $0, %k[lo]\n adox %[lo], %[t4]"
            : MILLRACE_LIMBS_4("+&r", t), [t4] "+&r"(t[4]), [lo] "=&r"(lo), [hi] "=&r"(hi)
            : [row] "r"(&row), "m"(row), "d"(factor) : "cc");
    } else {
        asm(MILLRACE_NEXT_4 MILLRACE_NEXT(4, 5) MILLRACE_NEXT(5, 6) "mov $0, %k[lo]\n adox %[lo], %[t6]"
            : MILLRACE_LIMBS_6("+&r", t), [t6] "+&r"(t[6]), [lo] "=&r"(lo), [hi] "=&r"(hi)
            : [row] "r"(&row), "m"(row), "d"(factor) : "cc");
    }
}
// clang-format on

#undef MILLRACE_LIMBS_4
#undef MILLRACE_LIMBS_6
#undef MILLRACE_OTHER_4
#undef MILLRACE_OTHER_6
#undef MILLRACE_CHAIN_4
#undef MILLRACE_CHAIN_6
#undef MILLRACE_TRY
#undef MILLRACE_TRY_4
#undef MILLRACE_FIRST
#undef MILLRACE_FIRST_4
#undef MILLRACE_NEXT
#undef MILLRACE_NEXT_4

}  // namespace millrace::x86
