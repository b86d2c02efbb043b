#pragma once

#include <optional>
#include <variant>

#include "common/circuit/proof_bytes.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace::gnark {

/// Whether they begin with a raw point of G1 and then one of G2, as no key does.
bool starts_like_raw_proof(std::span<const std::byte> bytes);

/// The partitions' proofs, joined, each as `WriteRawTo` writes it. Version 0.8 ends a proof after C.
std::string proofs_to_raw(std::span<const ProofBytes> proofs, bool is_version_08);

/// The proofs of any version, raw or compressed, for a key with that many commitments. In place of one whose bytes are
/// no points, it gives the cause. A length that fits no such proofs is a `Fault::input`.
template <class Curve>
std::vector<std::variant<ProofBytes, std::string>> read_proofs(const MappedFile& file, std::size_t commitments,
                                                               std::size_t partitions);

/// The public values of gnark's binary witness, whole or public only. Nothing if the file is no such witness.
std::optional<std::vector<Scalar>> read_public_witness(const MappedFile& file);

}  // namespace millrace::gnark
