#pragma once

#include <optional>
#include <string>

#include "common/os/mapped_file.hpp"

namespace millrace {

struct Verdict {
    std::size_t partitions = 0;
    /// Why the first invalid partition is invalid, if one is.
    std::optional<std::string> fault;
    /// Whether its commitments are hashed as gnark's Solidity verifier does, and not by gnark's default.
    bool is_for_solidity = false;
};

/// `key` is snarkjs's verification key, a .zkey, a .vk or a .params; `proofs` is snarkjs's JSON or bellperson's bytes.
/// Or both are gnark's. Files that are malformed or cannot belong together, and a key with a point outside its group,
/// are `Fault::input`.
Verdict verify_files(const MappedFile& key, const MappedFile& publics, const MappedFile& proofs);

}  // namespace millrace
