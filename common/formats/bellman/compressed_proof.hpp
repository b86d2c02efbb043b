#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "common/circuit/proof_bytes.hpp"

namespace millrace {

/// bellperson's proof: A, B and C of BLS12-381, compressed.
inline constexpr std::size_t compressed_proof_bytes = 192;

/// The proof must be on BLS12-381.
std::array<std::byte, compressed_proof_bytes> compress_proof(const ProofBytes& proof);

/// The partitions' compressed proofs, joined in order.
std::string proofs_to_compressed(std::span<const ProofBytes> proofs);

/// The proof, or why these bytes are none: a point is at infinity, off its curve, or not in its one canonical encoding.
/// Subgroups are left to the verifier.
std::variant<Proof<Bls12381>, std::string> decompress_proof(std::span<const std::byte, compressed_proof_bytes> bytes);

}  // namespace millrace
