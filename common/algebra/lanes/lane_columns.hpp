#pragma once

#include <array>

#include "common/algebra/lanes/lane_words.hpp"

namespace millrace::lanes {

/// Hides where a table is. Its entries then stay operands in memory, and leave the registers to the sums.
template <class T>
MILLRACE_LANE_INLINE const T& in_memory(const T& table) {
    const T* address = &table;
    asm volatile("" : "+r"(address));
    return *address;
}

/// Sums of limb products, where column k counts 2^(52 k) times. The total is never negative.
template <class Lanes, unsigned count>
struct Columns {
    using Vector = typename Lanes::Vector;
    using Factor = typename Lanes::Factor;
    /// How many products each column gets.
    using Terms = std::array<unsigned, count>;

    static constexpr unsigned max_terms = 512;

    /// What each column lacks after so many products. If their low halves have signs, each column from `first_borrower`
    /// on also borrows from the next, so that no carry is negative.
    static constexpr std::array<Limb, count> corrections(const Terms& terms, unsigned first_borrower = 0) {
        std::array<Limb, count> result{};
        for (unsigned k = 0; k + 1 < count; ++k) {
            const Limb loan = Lanes::low_is_signed && k >= first_borrower ? max_terms / 2 : 0;
            result[k] += (loan << limb_bits) - terms[k] * Lanes::low_offset;
            result[k + 1] -= loan + terms[k] * Lanes::high_offset;
        }
        return result;
    }

    MILLRACE_LANE_INLINE void add_product(unsigned k, const Factor& a, const Factor& b) {
        Lanes::multiply_add(sum[k], sum[k + 1], a, b);
    }

    /// Passes a finished column's excess to the next, and returns its limb.
    MILLRACE_LANE_INLINE Vector carry(unsigned k) {
        sum[k + 1] += sum[k] >> limb_bits;
        return sum[k] & limb_mask;
    }

    Vector sum[count] = {};
};

}  // namespace millrace::lanes
