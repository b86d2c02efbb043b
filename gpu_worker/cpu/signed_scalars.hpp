#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "common/algebra/bigint.hpp"

namespace millrace {

/// A scalar as whichever of v and v - r is nearer zero, so that -1 is as cheap as 1.
struct SignedScalar {
    /// The magnitude, below 2^254, with the sign in bit 255.
    Scalar word;

    /// A value past the modulus gives some other scalar, never a broken one.
    static SignedScalar from(const Scalar& value, const Scalar& modulus) {
        const Scalar negated = modulus - value;
        const bool negative = negated < value;
        const Scalar* const magnitudes[2] = {&value, &negated};
        Scalar word = *magnitudes[negative];
        word.limb[3] = (word.limb[3] & ~Limb{0} >> 2) | Limb{negative} << 63;
        return {word};
    }

    [[nodiscard]] bool is_negative() const { return word.bit(255); }

    /// Of the magnitude.
    [[nodiscard]] unsigned bit_length() const {
        if (const Limb top = word.limb[3] << 1 >> 1; top != 0) return 192 + std::bit_width(top);
        if (word.limb[2] != 0) return 128 + std::bit_width(word.limb[2]);
        if (word.limb[1] != 0) return 64 + std::bit_width(word.limb[1]);
        return std::bit_width(word.limb[0]);
    }
};

/// Booth's signed digit of a magnitude, for the bits from `first_bit` on: the window's bits, less 2^width if its
/// top one is set, plus the bit below it. No carry runs between windows, so each stands alone. The windows of a
/// scalar must cover one bit more than it has, and end by bit 255.
class DigitReader {
public:
    DigitReader(unsigned first_bit, unsigned width)
        : byte_(std::min(first_bit == 0 ? 0 : (first_bit - 1) / 8, 24U)),
          left_(64 - (first_bit + width - 8 * byte_)),
          right_(63 - width) {}

    /// From -2^(width - 1) to 2^(width - 1).
    [[nodiscard]] std::int64_t digit(const SignedScalar& scalar) const {
        Limb bits = 0;
        std::memcpy(&bits, reinterpret_cast<const char*>(&scalar) + byte_, sizeof(bits));
        return ((static_cast<std::int64_t>(bits << left_) >> right_) + 1) >> 1;
    }

private:
    unsigned byte_, left_, right_;
};

/// Calls `visit(bit, half, negated)` for each term, plus or minus (2 half + 1) 2^bit, of the scalar's non-adjacent
/// form. `half` is below 2^(width - 2), and `bit` is at most the magnitude's length. That is at most `bit_length`,
/// which is below 255. `width` is from 2 to 24.
template <class Visit>
void for_each_odd_digit(const SignedScalar& scalar, unsigned bit_length, unsigned width, const Visit& visit) {
    // A read at any byte gives at least 57 bits: enough to skip so many and still hold a window.
    constexpr unsigned max_skip = 32;
    const Limb* const word = scalar.word.limb;
    const Limb magnitude[5] = {word[0], word[1], word[2], word[3] << 1 >> 1, 0};
    const bool negative = scalar.is_negative();
    const Limb half_mask = (Limb{1} << (width - 2)) - 1;
    // All ones after a negative digit, which borrows from the bits above it.
    Limb borrow = 0;
    for (unsigned bit = 0; bit <= bit_length;) {
        Limb bits = 0;
        std::memcpy(&bits, reinterpret_cast<const char*>(magnitude) + bit / 8, sizeof(bits));
        bits >>= bit % 8;
        const auto skip = static_cast<unsigned>(std::countr_zero((bits ^ borrow) | Limb{1} << max_skip));
        bit += skip;
        if (skip == max_skip) continue;
        bits >>= skip;
        borrow = -(bits >> (width - 1) & 1);
        visit(bit, (bits >> 1 ^ borrow) & half_mask, (borrow != 0) != negative);
        bit += width;
    }
}

/// Scalars, and beside them their bit lengths, which planning reads many times. -1 counts as two bits, so that a
/// length of 1 means the value 1.
struct ScalarTable {
    std::span<SignedScalar> values;
    std::span<std::uint8_t> bit_lengths;

    /// `value` may be the memory of `values[index]`.
    void set(std::size_t index, const Scalar& value, const Scalar& modulus) const {
        values[index] = SignedScalar::from(value, modulus);
        bit_lengths[index] =
            static_cast<std::uint8_t>(std::max(values[index].bit_length(), values[index].is_negative() ? 2U : 0U));
    }

    void set_small(std::size_t index, int value) const {
        const auto magnitude = static_cast<Limb>(std::abs(value));
        values[index] = {{magnitude, 0, 0, Limb{value < 0} << 63}};
        bit_lengths[index] = static_cast<std::uint8_t>(std::max<Limb>(std::bit_width(magnitude), value < 0 ? 2 : 0));
    }

    [[nodiscard]] ScalarTable from(std::size_t first) const {
        return {values.subspan(first), bit_lengths.subspan(first)};
    }
};

}  // namespace millrace
