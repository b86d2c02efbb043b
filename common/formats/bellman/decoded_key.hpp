#pragma once

#include <cstdint>
#include <functional>

#include "common/formats/format_table.hpp"
#include "common/formats/key_header.hpp"
#include "common/formats/proving_key.hpp"

namespace millrace {

// A .params as back ends read it: points in Montgomery form, arrays on page boundaries, and H in bit-reversed order. It
// does not depend on the densities.

std::uint64_t decoded_key_bytes(const KeyHeader& key);

/// Decodes on all threads into `out`, a regular file or a memfd. A point that is off its curve or at infinity is a
/// `Fault::input` that names the first such in its array, and a lack of room is a `Fault::memory`. Subgroups are not
/// checked: that would take hundreds of times longer, and every proof's are.
void decode_params(const MappedFile& key, const Descriptor& out, const DecodeProgress& progress = nullptr);

/// Checks the points as `decode_params` does, but writes nothing.
void check_params_points(const MappedFile& key);

bool is_decoded_key(const MappedFile& file);
/// The header of the .params that the file was decoded from.
KeyHeader read_decoded_header(const MappedFile& decoded);
VerifyingKey<Bls12381> read_decoded_vk(const MappedFile& decoded);

/// The key borrows `decoded`, which must stay where it is.
ProvingKey<Bls12381> read_decoded_key(const MappedFile& decoded, const MappedFile& densities);

}  // namespace millrace
