#pragma once

#include "synth_worker/filecoin/circuits/shared_sums.hpp"
#include "synth_worker/filecoin/fast/bit_bytes.hpp"
#include "synth_worker/filecoin/fast/system.hpp"

namespace millrace::filecoin {

struct FastWord {
    std::uint32_t value = 0;
    /// Which bits are constants of the circuit.
    std::uint32_t constant_bits = 0;

    static constexpr FastWord constant(std::uint32_t value) { return {value, UINT32_MAX}; }
    static FastWord of_bits(std::span<const FastSystem::Num> bits);

    [[nodiscard]] bool is_constant() const { return constant_bits == UINT32_MAX; }
    [[nodiscard]] FastWord rotated(int count) const {
        return {std::rotr(value, count), std::rotr(constant_bits, count)};
    }
    [[nodiscard]] FastWord shifted(int count) const { return {value >> count, ~(~constant_bits >> count)}; }
};

/// What `PlainWords` allocates and the values of its rows, a word at a time. One object serves at most one block.
///
/// It has no negated bits, which Filecoin's hashes allow: a word is constant or variable as a whole, but for zeros that
/// a shift or an unpacking leaves, and what `choose` and `majority` give is only ever added.
class FastWords {
public:
    struct Addends {
        explicit Addends(const FastWord& first) : total(first.value), constant_bits(first.constant_bits) {}

        friend Addends operator+(Addends addends, const FastWord& word) {
            addends.total += word.value;
            addends.constant_bits &= word.constant_bits;
            ++addends.count;
            return addends;
        }

        std::uint64_t total;
        std::uint32_t constant_bits;
        unsigned count = 1;
    };

    explicit FastWords(FastSystem& cs) : witness_(cs.witness_), a_(cs.a_), b_(cs.b_) { cs.make_room(); }

    [[gnu::always_inline]] FastWord exclusive_or(const FastWord& x, const FastWord& y) {
        MILLRACE_DEBUG_CHECK(
            ((x.value & x.constant_bits & ~y.constant_bits) | (y.value & y.constant_bits & ~x.constant_bits)) == 0);
        std::uint32_t left = x.value, right = y.value;
        // Only a pair of variables has a row. Most often those are all of the bits, or the low ones.
        std::uint32_t pairs = ~(x.constant_bits | y.constant_bits);
        if (__builtin_expect((pairs & (pairs + 1)) != 0, 0)) close_gaps(pairs, left, right);
        const BitBytes left_bytes(left), right_bytes(right);
        add_rows(left_bytes ^ right_bytes, left_bytes + left_bytes, right_bytes, std::bit_width(pairs));
        return {x.value ^ y.value, x.constant_bits & y.constant_bits};
    }

    [[gnu::always_inline]] FastWord choose(const FastWord& x, const FastWord& y, const FastWord& z) {
        const std::uint32_t result = (x.value & y.value) | (~x.value & z.value);
        if (z.is_constant()) return near_initial_state(result, x.value, y.value ^ z.value, x, y);
        add_rows(BitBytes(result), BitBytes(y.value) - BitBytes(z.value), BitBytes(x.value), 32);
        return {result};
    }

    [[gnu::always_inline]] FastWord majority(const FastWord& x, const FastWord& y, const FastWord& z) {
        const std::uint32_t result = (x.value & y.value) | (z.value & (x.value | y.value));
        if (z.is_constant()) return near_initial_state(result, x.value ^ z.value, y.value ^ z.value, x, y);
        const BitBytes y_bytes(y.value), z_bytes(z.value);
        BitBytes(result).store_alternating(y_bytes & z_bytes, witness_.cursor());
        y_bytes.store_alternating(-(y_bytes ^ z_bytes), a_.cursor());
        z_bytes.store_alternating(BitBytes(x.value), b_.cursor());
        advance(64);
        return {result};
    }

    [[gnu::always_inline]] FastWord sum(const Addends& addends) {
        const auto result = static_cast<std::uint32_t>(addends.total);
        if (addends.constant_bits == UINT32_MAX) return FastWord::constant(result);
        const unsigned bits = shared_sums::result_bits(addends.count);
        add_bits(result, 32);
        add_bits(addends.total >> 32 & 0xff, bits - 32);
        if (!shared_sums::fits(used_bits_, bits)) finish_sums();
        const DoubleLimb shifted = DoubleLimb{addends.total} << used_bits_ % 64;
        shared_[used_bits_ / 64] |= static_cast<Limb>(shifted);
        shared_[used_bits_ / 64 + 1] |= static_cast<Limb>(shifted >> 64);
        used_bits_ += bits;
        return {result};
    }

    void finish_sums();
    Words256<FastWord> unpack(const FastSystem::Num& num);
    FastSystem::Num pack(const Words256<FastWord>& words);

private:
    /// Compacts the bits that `kept` selects to the low end, in all three words.
    static void close_gaps(std::uint32_t& kept, std::uint32_t& left, std::uint32_t& right);

    /// `choose` and `majority` in the first three rounds of a hash, where the third word is still a constant. With `y`
    /// constant too they fold. Otherwise each bit is an AND of `left` and `right`, or its negation.
    FastWord near_initial_state(std::uint32_t result, std::uint32_t left, std::uint32_t right, const FastWord& x,
                                const FastWord& y);

    [[gnu::always_inline]] void advance(unsigned count) {
        witness_.advance(count);
        a_.advance(count);
        b_.advance(count);
    }

    /// The first `count` of 32 variables, each with its row.
    [[gnu::always_inline]] void add_rows(const BitBytes& variables, const BitBytes& a, const BitBytes& b,
                                         unsigned count) {
        std::int8_t *const to_witness = witness_.cursor(), *const to_a = a_.cursor(), *const to_b = b_.cursor();
        advance(count);
        variables.store(to_witness);
        a.store(to_a);
        b.store(to_b);
    }

    [[gnu::always_inline]] void add_bits(std::uint32_t word, unsigned count) {
        const BitBytes bits(word);
        add_rows(bits, !bits, bits, count);
    }

    VectorStream &witness_, &a_, &b_;
    /// The value of the shared row, with a limb to spare.
    std::array<Limb, 5> shared_{};
    unsigned used_bits_ = 0;
};

}  // namespace millrace::filecoin
