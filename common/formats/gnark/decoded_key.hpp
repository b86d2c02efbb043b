#pragma once

#include "common/formats/format_table.hpp"
#include "common/formats/proving_key.hpp"

namespace millrace::gnark {

// gnark's proving key as back ends read it, with its verifying key: points in Montgomery form, and arrays on page
// boundaries.

bool is_decoded_key(const MappedFile& file);

/// For either form of the key.
CircuitHeader inspect_key(const MappedFile& file);

/// Throws `Fault::input` unless `vkey` is the verifying key that goes with the proving key `key`.
void check_key_pair(const MappedFile& key, const MappedFile& vkey);

/// Decodes on all threads. A point that is off its curve is a `Fault::input`. Subgroups are not checked, since every
/// proof's are.
void decode_key(const MappedFile& key, const MappedFile& vkey, const Descriptor& out,
                const DecodeProgress& progress = nullptr);

/// The key borrows `decoded`, which must stay where it is.
template <class Curve>
ProvingKey<Curve> read_decoded_key(const MappedFile& decoded);

}  // namespace millrace::gnark
