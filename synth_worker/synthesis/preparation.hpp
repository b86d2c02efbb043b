#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// Called with a line for people, by one thread at a time but not always the caller's.
using PreparationProgress = std::function<void(const std::string& stage)>;

/// Does the one-time work for a key. A .zkey gives its matrices. A .params gives its matrices and densities if there is
/// an `r1cs`, or else nothing. A .params that is still encoded is decoded into `decoded`, which may otherwise be null.
std::vector<Descriptor> prepare_key(const MappedFile& key, const MappedFile* r1cs, const Descriptor* decoded,
                                    const PreparationProgress& progress = nullptr);

}  // namespace millrace
