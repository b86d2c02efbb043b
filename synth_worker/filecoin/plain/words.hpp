#pragma once

#include "synth_worker/filecoin/plain/bits.hpp"

namespace millrace::filecoin {

struct PlainWord {
    /// Lowest first.
    std::array<Bit, 32> bits;

    static PlainWord constant(std::uint32_t value);
    static PlainWord of_bits(std::span<const PlainSystem::Num> bits);

    /// Both move bits to the right.
    [[nodiscard]] PlainWord rotated(unsigned count) const;
    [[nodiscard]] PlainWord shifted(unsigned count) const;
};

/// SHA-256's operations on words, a bit at a time from the lowest.
class PlainWords {
public:
    /// Words that are still to be added.
    struct Addends {
        explicit Addends(const PlainWord& first) : words{first} {}

        friend Addends operator+(Addends addends, const PlainWord& word) {
            addends.words.push_back(word);
            return addends;
        }

        std::vector<PlainWord> words;
    };

    explicit PlainWords(PlainSystem& cs) : cs_(cs) {}

    PlainWord exclusive_or(const PlainWord& a, const PlainWord& b);
    PlainWord choose(const PlainWord& a, const PlainWord& b, const PlainWord& c);
    PlainWord majority(const PlainWord& a, const PlainWord& b, const PlainWord& c);

    /// Modulo 2^32. Unless every addend is constant, it allocates the carries too, and joins the shared row.
    PlainWord sum(const Addends& addends);
    /// Enforces the shared row, if it has any sum.
    void finish_sums();

    /// The variable's 32 little-endian bytes, from 255 new bits. They may add up to its value plus the modulus.
    Words256<PlainWord> unpack(const PlainSystem::Num& num);
    /// A variable for the first 254 bits of the 32 little-endian bytes.
    PlainSystem::Num pack(const Words256<PlainWord>& words);

private:
    PlainSystem& cs_;
    PlainSystem::Sum addends_, results_;
    unsigned used_bits_ = 0;
};

}  // namespace millrace::filecoin
