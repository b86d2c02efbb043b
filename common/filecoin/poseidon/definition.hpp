#pragma once

#include <vector>

#include "common/filecoin/element.hpp"

namespace millrace::filecoin {

/// Filecoin's instances of Poseidon.
enum class Poseidon : std::uint8_t {
    pair,        ///< Two inputs: a binary tree's node, comm_r, or a column of two layers.
    octet,       ///< Eight: the node of a replica's or a column tree.
    column,      ///< Eleven: a column of a production sector.
    randomness,  ///< Two, under a tag of its own: SnapDeals' challenges and encoding factors.
};

inline constexpr std::size_t poseidon_count = 4;

constexpr unsigned arity_of(Poseidon hash) { return hash == Poseidon::octet ? 8 : hash == Poseidon::column ? 11 : 2; }

/// The instance that hashes a tree's node or a column of 2, 8 or 11 values.
constexpr Poseidon poseidon_for(std::size_t arity) {
    return arity == 8 ? Poseidon::octet : arity == 11 ? Poseidon::column : Poseidon::pair;
}

/// `constant`, plus each weight times the value that its index names.
struct AffineForm {
    struct Term {
        std::uint16_t index;
        Fr weight;
    };

    std::vector<Term> terms;
    Fr constant;
};

/// The permutation as the circuit has it: a list of S-boxes, each of which raises an affine form to the fifth power
/// and then adds a key. A form's indices count the preimage's values, and then the S-boxes' outputs.
struct PoseidonDefinition {
    struct SBox {
        AffineForm input;
        Fr key;
    };

    unsigned arity = 0, partial_rounds = 0;
    /// The first `arity` are the first round's. That round's S-box on the tag is a constant, and is not listed.
    std::vector<SBox> sboxes;
    AffineForm digest;

    /// The S-box of the first partial round.
    [[nodiscard]] unsigned first_partial() const { return 4 * (arity + 1) - 1; }
};

/// Derived on first use, in a few milliseconds. Thread-safe.
const PoseidonDefinition& definition_of(Poseidon hash);

/// The constants of the Poseidon paper's generator, `width` for each round.
std::vector<Fr> round_constants(unsigned width, unsigned partial_rounds);

}  // namespace millrace::filecoin
