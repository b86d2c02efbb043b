#pragma once

#include <variant>
#include <vector>

#include "common/algebra/bigint.hpp"
#include "common/circuit/kzg_parts.hpp"
#include "common/circuit/proof_bytes.hpp"

namespace millrace {

/// How the users of a key's format expect its proofs to be written.
enum class ProofEncoding : std::uint8_t { snarkjs_json, compressed, gnark, gnark_08 };

/// What `Operation::prove` gives: a verified proof and its public signals, for each partition.
struct Proofs {
    ProofEncoding encoding = ProofEncoding::snarkjs_json;
    std::vector<ProofBytes> proofs;
    std::vector<std::vector<Scalar>> publics;
};

/// What `Operation::commit` gives: a record for each polynomial, concatenated in order. Without `parts`, that is its
/// commitment.
struct Commitments {
    CurveId curve = CurveId::bn254;
    std::vector<std::uint8_t> joined;
    KzgParts parts;
};

using Result = std::variant<Proofs, Commitments>;

}  // namespace millrace
