#pragma once

#include <string>

namespace millrace {

/// `millrace export vkey`: snarkjs's verification key, from a .zkey, a .params or a .vk. An empty `out` is standard
/// output.
int run_export_vkey(const std::string& key, const std::string& out);

/// `millrace export calldata`: the arguments of a Solidity verifier's `verifyProof`, a line for each partition.
int run_export_calldata(const std::string& publics, const std::string& proof);

}  // namespace millrace
