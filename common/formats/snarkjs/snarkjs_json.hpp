#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/circuit/proof_bytes.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// proof.json and public.json as snarkjs writes them. Several partitions give an array with an entry for each.
std::string proofs_to_json(std::span<const ProofBytes> proofs);
std::string publics_to_json(std::span<const std::vector<Scalar>> publics);

template <class Curve>
std::string verifying_key_to_json(const VerifyingKey<Curve>& key);

// Malformed files are `Fault::input`. The readers reduce nothing and check no point: a coordinate past the modulus
// is read as an unreduced one, which is on no curve, and a public signal that is negative or needs more than 256
// bits as 2^256 - 1, which is in no field.

/// The curve that a verification key names or, if it names none, that its points lie on.
CurveId read_verifying_key_curve(const MappedFile& file);

/// The curve that a file's first proof names or, if it names none, that its points lie on.
CurveId read_proofs_curve(const MappedFile& file);

template <class Curve>
VerifyingKey<Curve> read_verifying_key_json(const MappedFile& file);

/// One entry for each partition.
template <class Curve>
std::vector<Proof<Curve>> read_proofs_json(const MappedFile& file);
std::vector<std::vector<Scalar>> read_publics_json(const MappedFile& file);

}  // namespace millrace
