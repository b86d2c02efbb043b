#pragma once

#include "common/filecoin/poseidon/definition.hpp"

namespace millrace::filecoin {

/// A definition with short forms, for computing.
///
/// In the definition, a partial round's input depends on the output of every partial round before it. But the state has
/// only `width` values, so the latest `width - 1` inputs and `width` outputs determine it. A program's forms use those.
/// Their indices count the preimage's values, and then each S-box's input and output in turn.
PoseidonDefinition shortened(const PoseidonDefinition& definition);

/// A program in the limbs of one lane type, as its kernel reads it.
struct LaneProgram {
    unsigned arity, sboxes;
    /// For each S-box and then the digest, how many terms its form has.
    const std::uint16_t* term_counts;
    const std::uint16_t* indices;
    /// For each form: its weights times R'^2, its constant times R', and its S-box's plain key.
    const Limb* numbers;
};

/// Owns what a `LaneProgram` points to.
class LaneProgramStorage {
public:
    LaneProgramStorage(const PoseidonDefinition& program, unsigned limb_bits, unsigned limb_count);

    [[nodiscard]] LaneProgram view() const {
        return {arity_, static_cast<unsigned>(term_counts_.size() - 1), term_counts_.data(), indices_.data(),
                numbers_.data()};
    }

private:
    unsigned arity_;
    std::vector<std::uint16_t> term_counts_, indices_;
    std::vector<Limb> numbers_;
};

}  // namespace millrace::filecoin
