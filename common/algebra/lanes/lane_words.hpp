#pragma once

#include <cstring>

#include "common/algebra/bigint.hpp"

#define MILLRACE_LANE_INLINE [[gnu::always_inline]] inline
#define MILLRACE_LANE_LAMBDA __attribute__((always_inline))
#define MILLRACE_LANE_UNROLL _Pragma("GCC unroll 16")

namespace millrace::lanes {

using Words2 = Limb __attribute__((vector_size(16)));
using Words4 = Limb __attribute__((vector_size(32)));
using Words8 = Limb __attribute__((vector_size(64)));

inline constexpr unsigned limb_bits = 52;
inline constexpr Limb limb_mask = (Limb{1} << limb_bits) - 1;

// A *lane type* is all that differs between instruction sets:
//   Vector, width                        64-bit words, one for each lane
//   Factor, factor(limb), constant(limb) a limb in the form that is multiplied
//   multiply_add(low, high, a, b)        adds the halves of a b = high 2^52 + low, and `low_offset` and `high_offset`
//   low_is_signed                        whether that low half is within 2^51 of zero, or from 0 to 2^52
//   multiply_add_short(low, high, a, b)  the same with no offset and no sign, for an `a` below 2^11
//   multiply_low(a, b)                   a b modulo 2^52
//   multiply_short(a, b)                 a b, if both are below 2^32 and it is below 2^52
//   any(mask)

// Words in memory may have any alignment.

MILLRACE_LANE_INLINE Limb load_word(const void* words) {
    Limb word = 0;
    std::memcpy(&word, words, sizeof(word));
    return word;
}

MILLRACE_LANE_INLINE Words2 load_pair(const void* words) {
    Words2 pair;
    std::memcpy(&pair, words, sizeof(pair));
    return pair;
}

MILLRACE_LANE_INLINE void store_pair(Limb* words, const Words2& pair) { std::memcpy(words, &pair, sizeof(pair)); }

/// Words `index` and `index + 1` of every second row.
template <class Lanes>
MILLRACE_LANE_INLINE typename Lanes::Vector load_alternate(const Limb* const* rows, std::size_t index) {
    const Words4 low = __builtin_shufflevector(load_pair(rows[0] + index), load_pair(rows[2] + index), 0, 1, 2, 3);
    if constexpr (Lanes::width == 4) {
        return low;
    } else {
        const Words4 high = __builtin_shufflevector(load_pair(rows[4] + index), load_pair(rows[6] + index), 0, 1, 2, 3);
        return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    }
}

template <class Lanes>
MILLRACE_LANE_INLINE void store_alternate(Limb* const* rows, std::size_t index, const typename Lanes::Vector& pairs) {
    store_pair(rows[0] + index, __builtin_shufflevector(pairs, pairs, 0, 1));
    store_pair(rows[2] + index, __builtin_shufflevector(pairs, pairs, 2, 3));
    if constexpr (Lanes::width == 8) {
        store_pair(rows[4] + index, __builtin_shufflevector(pairs, pairs, 4, 5));
        store_pair(rows[6] + index, __builtin_shufflevector(pairs, pairs, 6, 7));
    }
}

/// Word `half` of each pair of `a`, beside that of `b`.
template <class Lanes, int half>
MILLRACE_LANE_INLINE typename Lanes::Vector interleave(const typename Lanes::Vector& a,
                                                       const typename Lanes::Vector& b) {
    if constexpr (Lanes::width == 4) {
        return __builtin_shufflevector(a, b, half, 4 + half, 2 + half, 6 + half);
    } else {
        return __builtin_shufflevector(a, b, half, 8 + half, 2 + half, 10 + half, 4 + half, 12 + half, 6 + half,
                                       14 + half);
    }
}

/// Lane l of `words[i]` becomes `rows[l][offset + i]`. N is even.
template <class Lanes, std::size_t N>
MILLRACE_LANE_INLINE void gather_words(typename Lanes::Vector* words, const Limb* const* rows, std::size_t offset) {
    MILLRACE_LANE_UNROLL
    for (std::size_t i = 0; i < N; i += 2) {
        const auto even = load_alternate<Lanes>(rows, offset + i), odd = load_alternate<Lanes>(rows + 1, offset + i);
        words[i] = interleave<Lanes, 0>(even, odd);
        words[i + 1] = interleave<Lanes, 1>(even, odd);
    }
}

template <class Lanes, std::size_t N>
MILLRACE_LANE_INLINE void scatter_words(const typename Lanes::Vector* words, Limb* const* rows, std::size_t offset) {
    MILLRACE_LANE_UNROLL
    for (std::size_t i = 0; i < N; i += 2) {
        store_alternate<Lanes>(rows, offset + i, interleave<Lanes, 0>(words[i], words[i + 1]));
        store_alternate<Lanes>(rows + 1, offset + i, interleave<Lanes, 1>(words[i], words[i + 1]));
    }
}

}  // namespace millrace::lanes
