#pragma once

#include "common/os/mapped_file.hpp"

namespace millrace {

// Why a proof did not verify. Each check throws an `Error` that names the cause, or returns if it finds none.

/// `Fault::job` names the first constraint that the witness violates. An .r1cs of another circuit than the key's
/// is a `Fault::input`: for a .zkey, even one with the same sizes.
void check_witness_satisfies(const MappedFile& r1cs, const MappedFile& witness, const MappedFile& key);

/// `Fault::input` names the key's first point that is off its curve.
void check_key_points(const MappedFile& key);

}  // namespace millrace
