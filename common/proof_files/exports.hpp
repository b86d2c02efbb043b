#pragma once

#include <string>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// What `snarkjs zkey export verificationkey` writes, with no final newline, from any file that `verify_files` takes as
/// its key.
std::string export_verifying_key(const MappedFile& key);

/// What `snarkjs zkey export soliditycalldata` prints, for each partition. The proofs are not verified.
std::string export_calldata(const MappedFile& publics, const MappedFile& proofs);

}  // namespace millrace
