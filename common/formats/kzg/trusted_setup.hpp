#pragma once

#include <vector>

#include "common/algebra/curves.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

// Ethereum's trusted_setup.txt. Faults are `Fault::input`, and give the line.

inline constexpr std::uint64_t blob_scalars = 4096;

/// The file has no magic number, so this looks for two counts and then a word as long as a point.
bool starts_like_trusted_setup(std::span<const std::byte> bytes);

/// Checks the counts, and that each point is there with all its digits. It does no arithmetic.
void check_trusted_setup_text(const MappedFile& file);

/// The Lagrange points in EIP-4844's bit-reversed order, checked against each other and against tau in G2.
std::vector<G1Affine<Bls12381>> read_trusted_setup(const MappedFile& file);

}  // namespace millrace
