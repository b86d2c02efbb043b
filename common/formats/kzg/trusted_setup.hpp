#pragma once

#include <vector>

#include "common/algebra/curves.hpp"
#include "common/circuit/shape.hpp"
#include "common/formats/kzg/kzg_setup.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

// Ethereum's setup, as trusted_setup.txt or as JSON. Faults are `Fault::input`, and give the place.

inline constexpr std::uint64_t blob_scalars = 4096;

/// The file has no magic number, so this looks for two counts and then a word as long as a point.
bool starts_like_trusted_setup(std::span<const std::byte> bytes);

/// Also true for the JSON form, which `kind_of` leaves as JSON since a circuit's input could have the same names.
bool is_trusted_setup(const MappedFile& file);

/// Checks the counts, and that each point is there with all its digits. It does no arithmetic.
KzgShape read_trusted_setup_header(const MappedFile& file);

/// The Lagrange points are in EIP-4844's bit-reversed order, checked against each other and against tau in G2.
KzgSetup<Bls12381> read_trusted_setup(const MappedFile& file);

}  // namespace millrace
