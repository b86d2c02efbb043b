#pragma once

#include <span>

#include "common/filecoin/poseidon/definition.hpp"

/// Computes Poseidon on the calling thread, several hashes at once where the processor has lanes. A preimage is the
/// address of `arity_of(hash)` reduced values.
namespace millrace::filecoin {

Element poseidon(Poseidon hash, std::span<const Element> preimage);
void poseidon_each(Poseidon hash, std::span<const Element* const> preimages, std::span<Element> digests);

/// What the circuit allocates for one S-box. `output` is the fifth power plus the key.
struct SBoxValues {
    Element input, square, fourth_power, output;
};

inline constexpr std::size_t max_sboxes = 8 * 12 + 57 - 1;

struct PoseidonTrace {
    /// Only the first `definition_of(hash).sboxes.size()` are used.
    std::array<SBoxValues, max_sboxes> sboxes;
    Element digest;
};

inline constexpr std::size_t max_poseidon_lanes = 8;

/// How many hashes this processor computes in the time of one.
std::size_t poseidon_lanes();

/// Takes at most `poseidon_lanes()` preimages.
void trace_poseidon(Poseidon hash, std::span<const Element* const> preimages, std::span<PoseidonTrace> traces);

}  // namespace millrace::filecoin
