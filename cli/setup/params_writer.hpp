#pragma once

#include <optional>

#include "common/algebra/curves.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// The work of `write_insecure_params`, for a circuit on BLS12-381 that is within its limits.
VerifyingKey<Bls12381> write_params(const MappedFile& r1cs, const R1csHeader& circuit, OutputFile& key, OutputFile& vk,
                                    std::optional<std::uint64_t> seed);

}  // namespace millrace
