#include <algorithm>
#include <array>

#include "cli/bench/circuit_builder.hpp"
#include "common/formats/primes.hpp"

namespace millrace {
namespace {

constexpr unsigned word_bits = 32;
/// The extra bits in a sum of up to four words.
constexpr unsigned carry_bits = 2;
using Word = std::array<Wire, word_bits>;

/// Rounds of rotations, xor, choice, majority and modular sums over a state of four words. Only the state's bits
/// and the sums' carries appear in B.
class BitsCircuit {
public:
    BitsCircuit(const CircuitSpec& spec, const ConstraintSink& sink)
        : builder_(spec, sink), modulus_(scalar_modulus(spec.curve)) {}

    std::vector<Scalar> generate() {
        constexpr unsigned sum_rows = word_bits + carry_bits + 1;
        constexpr unsigned round_rows = 5 * word_bits + 2 * sum_rows;
        for (Word& word : state_) {
            for (Wire& wire : word) wire = add_checked_bit((builder_.random() & 1) != 0);
        }
        while (builder_.rows_left() >= round_rows) add_round();
        while (builder_.rows_left() > 0) add_xor(random_state_bit(), random_state_bit());
        std::vector<Term> output;
        const Limb value = append_packed(state_[0], output);
        return builder_.finish(std::move(output), Scalar{value});
    }

private:
    void add_round() {
        const Word first = rotated(state_[0]), second = rotated(state_[0]), third = rotated(state_[2]);
        Word mixed, chosen, majority;
        for (unsigned i = 0; i < word_bits; ++i) {
            mixed[i] = add_xor(add_xor(first[i], second[i]), third[i]);
            chosen[i] = add_choice(state_[1][i], state_[2][i], state_[3][i]);
            majority[i] = add_majority(state_[0][i], state_[1][i], state_[2][i]);
        }
        const Word sum = add_sum({mixed, chosen, state_[3]});
        state_ = {add_sum({sum, majority, state_[2]}), sum, state_[0], state_[1]};
    }

    [[nodiscard]] Term term(Wire wire, std::int64_t coefficient) const {
        const auto bits = static_cast<Limb>(coefficient);
        return {wire, coefficient >= 0 ? Scalar{bits} : modulus_ - Scalar{-bits}};
    }

    [[nodiscard]] bool bit(Wire wire) const { return builder_.value(wire).bit(0); }
    Wire add_bit(bool value) { return builder_.add_wire(Scalar{value ? 1U : 0U}); }

    Wire random_state_bit() {
        const std::uint64_t index = builder_.random() % (state_.size() * word_bits);
        return state_[index / word_bits][index % word_bits];
    }

    Word rotated(Word word) {
        std::rotate(word.begin(), word.begin() + builder_.random() % word_bits, word.end());
        return word;
    }

    Wire add_checked_bit(bool value) {
        const Wire x = add_bit(value);
        builder_.add_row({{term(CircuitBuilder::constant_wire, -1), term(x, 1)}, {term(x, 1)}, {}});
        return x;
    }

    /// 2 x y = x + y - out.
    Wire add_xor(Wire x, Wire y) {
        const Wire out = add_bit(bit(x) != bit(y));
        builder_.add_row(
            {{term(x, 2)},
             {term(y, 1)},
             x == y ? std::vector{term(x, 2), term(out, -1)} : std::vector{term(x, 1), term(y, 1), term(out, -1)}});
        return out;
    }

    /// (x - y) selector = out - y.
    Wire add_choice(Wire selector, Wire x, Wire y) {
        const Wire out = add_bit(bit(selector) ? bit(x) : bit(y));
        builder_.add_row({{term(x, 1), term(y, -1)}, {term(selector, 1)}, {term(y, -1), term(out, 1)}});
        return out;
    }

    /// y z = both, and (y + z - 2 both) x = out - both.
    Wire add_majority(Wire x, Wire y, Wire z) {
        const Wire both = add_bit(bit(y) && bit(z));
        const Wire out = add_bit(bit(y) == bit(z) ? bit(y) : bit(x));
        builder_.add_row({{term(y, 1)}, {term(z, 1)}, {term(both, 1)}});
        builder_.add_row({{term(y, 1), term(z, 1), term(both, -2)}, {term(x, 1)}, {term(both, -1), term(out, 1)}});
        return out;
    }

    /// Appends the terms that pack `bits` into one number, and returns that number.
    Limb append_packed(std::span<const Wire> bits, std::vector<Term>& terms) const {
        Limb value = 0;
        for (unsigned i = 0; i < bits.size(); ++i) {
            terms.push_back(term(bits[i], std::int64_t{1} << i));
            value |= static_cast<Limb>(bit(bits[i])) << i;
        }
        return value;
    }

    /// The words' sum with a round constant, modulo 2^32.
    Word add_sum(const std::array<Word, 3>& words) {
        Limb total = round_constants_[sums_++ % round_constants_.size()];
        Constraint row{{{CircuitBuilder::constant_wire, Scalar{total}}}, {term(CircuitBuilder::constant_wire, 1)}, {}};
        for (const Word& word : words) total += append_packed(word, row.a);
        std::array<Wire, word_bits + carry_bits> bits;
        for (unsigned i = 0; i < bits.size(); ++i) bits[i] = add_checked_bit((total >> i & 1) != 0);
        append_packed(bits, row.c);
        builder_.add_row(row);
        Word low;
        std::copy_n(bits.begin(), word_bits, low.begin());
        return low;
    }

    std::array<std::uint32_t, 64> draw_round_constants() {
        std::array<std::uint32_t, 64> constants{};
        for (std::uint32_t& constant : constants) constant = static_cast<std::uint32_t>(builder_.random());
        return constants;
    }

    CircuitBuilder builder_;
    Scalar modulus_;
    std::array<std::uint32_t, 64> round_constants_ = draw_round_constants();
    std::uint64_t sums_ = 0;
    std::array<Word, 4> state_{};
};

}  // namespace

std::vector<Scalar> generate_bits_circuit(const CircuitSpec& spec, const ConstraintSink& sink) {
    return BitsCircuit(spec, sink).generate();
}

}  // namespace millrace
