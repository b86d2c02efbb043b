#include "common/filecoin/poseidon/definition.hpp"

#include <span>
#include <utility>

#include "common/filecoin/poseidon/once_each.hpp"

namespace millrace::filecoin {
namespace {

constexpr unsigned full_rounds = 8;

/// The 80-bit shift register that the Poseidon paper draws its constants from.
class Grain {
public:
    Grain(unsigned width, unsigned partial_rounds) {
        constexpr unsigned prime_field = 1, sbox = 1, padding = (1U << 30) - 1;
        const std::pair<unsigned, unsigned> seed[] = {{prime_field, 2}, {sbox, 4},         {Fr::bits, 12},
                                                      {width, 12},      {full_rounds, 10}, {partial_rounds, 10},
                                                      {padding, 30}};
        for (const auto& [value, bits] : seed) {
            for (unsigned bit = bits; bit-- > 0;) push((value >> bit & 1) != 0);
        }
        for (int warm_up = 0; warm_up < 160; ++warm_up) step();
    }

    Fr next_element() {
        for (;;) {
            Scalar value{};
            for (unsigned bit = Fr::bits; bit-- > 0;) value.limb[bit / 64] |= Limb{next_bit()} << bit % 64;
            if (value < Fr::modulus()) return Fr::from_int(value);
        }
    }

private:
    void push(bool bit) { state_ = state_ >> 1 | DoubleLimb{bit} << 79; }

    bool step() {
        const auto low = static_cast<Limb>(state_);
        const bool bit = ((low ^ low >> 13 ^ low >> 23 ^ low >> 38 ^ low >> 51 ^ low >> 62) & 1) != 0;
        push(bit);
        return bit;
    }

    /// Bits come in pairs, and the first says whether the second counts.
    bool next_bit() {
        while (!step()) step();
        return step();
    }

    DoubleLimb state_ = 0;
};

using Row = std::vector<Fr>;
using Matrix = std::vector<Row>;

/// A Cauchy matrix, and symmetric.
Matrix mixing_matrix(unsigned width) {
    Matrix matrix(width, Row(width));
    for (unsigned i = 0; i < width; ++i) {
        for (unsigned j = 0; j < width; ++j) matrix[i][j] = Fr::from_u64(i + width + j).inverse();
    }
    return matrix;
}

/// By Gauss-Jordan elimination in place. No pivot is zero, since every minor of a Cauchy matrix is invertible.
Matrix inverse_of(Matrix matrix) {
    for (std::size_t pivot = 0; pivot < matrix.size(); ++pivot) {
        const Fr scale = std::exchange(matrix[pivot][pivot], Fr::one()).inverse();
        for (Fr& entry : matrix[pivot]) entry *= scale;
        for (std::size_t i = 0; i < matrix.size(); ++i) {
            if (i == pivot) continue;
            const Fr factor = std::exchange(matrix[i][pivot], Fr::zero());
            for (std::size_t j = 0; j < matrix.size(); ++j) matrix[i][j] -= factor * matrix[pivot][j];
        }
    }
    return matrix;
}

/// The keys of each round, and last a row of zeros.
///
/// The paper adds a round's constants before its S-boxes. Filecoin's circuit moves them back through the mixing, to
/// just after the S-boxes of the round before. Where that round has no S-box for a value, the constant moves on
/// further. Row 0 is what is then left before the first round, and row r + 1 is what follows the S-boxes of round r.
Matrix moved_keys(const Matrix& mixing, unsigned partial_rounds) {
    const std::size_t width = mixing.size(), rounds = full_rounds + partial_rounds;
    const std::vector<Fr> constants = round_constants(width, partial_rounds);
    const Matrix unmixing = inverse_of(mixing);
    Matrix keys(rounds + 1, Row(width));
    Row carried(width);
    for (std::size_t round = rounds - 1; round > 0; --round) {
        for (std::size_t i = 0; i < width; ++i) {
            for (std::size_t j = 0; j < width; ++j)
                keys[round][i] += unmixing[i][j] * (constants[round * width + j] + carried[j]);
        }
        const bool follows_partial = round > full_rounds / 2 && round <= full_rounds / 2 + partial_rounds;
        for (std::size_t i = 1; i < width; ++i) carried[i] = follows_partial ? std::exchange(keys[round][i], {}) : Fr{};
    }
    keys[0].assign(constants.begin(), constants.begin() + width);
    return keys;
}

/// A value of the state while the rounds are followed symbolically: its constant, and then its weight on each index.
using Symbolic = Row;

Symbolic symbol(std::size_t index, const Fr& constant = {}) {
    Symbolic value(index + 2);
    value.front() = constant;
    value.back() = Fr::one();
    return value;
}

AffineForm form_of(const Symbolic& value) {
    AffineForm form{.constant = value[0]};
    for (std::size_t i = 1; i < value.size(); ++i) {
        if (!value[i].is_zero()) form.terms.push_back({static_cast<std::uint16_t>(i - 1), value[i]});
    }
    return form;
}

std::vector<Symbolic> mixed(const Matrix& mixing, const std::vector<Symbolic>& state) {
    std::vector<Symbolic> result(state.size());
    for (std::size_t i = 0; i < state.size(); ++i) {
        for (std::size_t j = 0; j < state.size(); ++j) {
            result[i].resize(std::max(result[i].size(), state[j].size()));
            for (std::size_t k = 0; k < state[j].size(); ++k) {
                if (!state[j][k].is_zero()) result[i][k] += mixing[i][j] * state[j][k];
            }
        }
    }
    return result;
}

PoseidonDefinition derive_definition(Poseidon hash) {
    const unsigned arity = arity_of(hash), width = arity + 1;
    PoseidonDefinition definition{.arity = arity, .partial_rounds = arity == 2 ? 55U : 57U};
    const Matrix mixing = mixing_matrix(width), keys = moved_keys(mixing, definition.partial_rounds);

    const Fr tag = Fr::from_u64(hash == Poseidon::randomness ? Limb{1} << 40 : (Limb{1} << arity) - 1);
    std::vector<Symbolic> state{{power(tag + keys[0][0], 5) + keys[1][0]}};
    for (unsigned i = 0; i < arity; ++i) state.push_back(symbol(i, keys[0][i + 1]));

    for (unsigned round = 0; round < full_rounds + definition.partial_rounds; ++round) {
        const bool partial = round >= full_rounds / 2 && round < full_rounds / 2 + definition.partial_rounds;
        for (unsigned i = round == 0 ? 1 : 0; i < (partial ? 1 : width); ++i) {
            definition.sboxes.push_back({form_of(state[i]), keys[round + 1][i]});
            state[i] = symbol(arity + definition.sboxes.size() - 1);
        }
        state = mixed(mixing, state);
    }
    definition.digest = form_of(state[1]);
    return definition;
}

}  // namespace

std::vector<Fr> round_constants(unsigned width, unsigned partial_rounds) {
    Grain grain(width, partial_rounds);
    std::vector<Fr> constants(width * (full_rounds + partial_rounds));
    for (Fr& constant : constants) constant = grain.next_element();
    return constants;
}

const PoseidonDefinition& definition_of(Poseidon hash) {
    static OnceEach<PoseidonDefinition> definitions;
    return definitions.get(hash, [hash] { return derive_definition(hash); });
}

}  // namespace millrace::filecoin
