#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace millrace::filecoin {

/// A word's 32 bits as 32 signed bytes, lowest first. Two halves of 16 bytes need only baseline x86-64 (SSE2).
class BitBytes {
public:
    explicit BitBytes(std::uint32_t word)
        : low_(Half(Pair{spread[word & 0xff], spread[word >> 8 & 0xff]})),
          high_(Half(Pair{spread[word >> 16 & 0xff], spread[word >> 24]})) {}

    friend BitBytes operator+(const BitBytes& x, const BitBytes& y) { return {x.low_ + y.low_, x.high_ + y.high_}; }
    friend BitBytes operator-(const BitBytes& x, const BitBytes& y) { return {x.low_ - y.low_, x.high_ - y.high_}; }
    friend BitBytes operator&(const BitBytes& x, const BitBytes& y) { return {x.low_ & y.low_, x.high_ & y.high_}; }
    friend BitBytes operator^(const BitBytes& x, const BitBytes& y) { return {x.low_ ^ y.low_, x.high_ ^ y.high_}; }
    BitBytes operator-() const { return {-low_, -high_}; }
    /// One minus each byte.
    BitBytes operator!() const { return {1 - low_, 1 - high_}; }

    void store(std::int8_t* bytes) const {
        std::memcpy(bytes, &low_, sizeof(Half));
        std::memcpy(bytes + sizeof(Half), &high_, sizeof(Half));
    }

    /// Stores 64 bytes, interleaving these with `other`'s, starting with these.
    void store_alternating(const BitBytes& other, std::int8_t* bytes) const {
        alternate(low_, other.low_).store(bytes);
        alternate(high_, other.high_).store(bytes + 2 * sizeof(Half));
    }

private:
    using Half = std::int8_t __attribute__((vector_size(16)));
    using Pair = std::uint64_t __attribute__((vector_size(16)));

    BitBytes(const Half& low, const Half& high) : low_(low), high_(high) {}

    static BitBytes alternate(const Half& x, const Half& y) {
        return {__builtin_shufflevector(x, y, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                __builtin_shufflevector(x, y, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
    }

    static constexpr std::array<std::uint64_t, 256> spread = [] {
        std::array<std::uint64_t, 256> table{};
        for (std::uint64_t byte = 0; byte < table.size(); ++byte) {
            for (unsigned bit = 0; bit < 8; ++bit) table[byte] |= (byte >> bit & 1) << 8 * bit;
        }
        return table;
    }();

    Half low_, high_;
};

}  // namespace millrace::filecoin
