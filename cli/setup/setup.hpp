#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/os/output_file.hpp"

namespace millrace {

/// Writes a Groth16 .zkey for a circuit, without committing it, and returns snarkjs's verification key for it.
/// The trapdoor comes from the kernel or from `seed`, and whoever knows it can forge proofs. Shows progress on a
/// terminal.
std::string write_insecure_key(const MappedFile& r1cs, OutputFile& key, std::optional<std::uint64_t> seed);

/// Like `write_insecure_key`, but writes bellperson's .params and its .vk.
std::string write_insecure_params(const MappedFile& r1cs, OutputFile& key, OutputFile& vk,
                                  std::optional<std::uint64_t> seed);

}  // namespace millrace
