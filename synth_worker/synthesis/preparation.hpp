#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// Called with a line for people, by one thread at a time but not always the caller's.
using PreparationProgress = std::function<void(const std::string& stage)>;

/// All that is done once for a key of either format. Returns a .zkey's matrices. A .params gives the matrices and the
/// densities if there is an `r1cs`, or else nothing. It is decoded into `decoded`, unless it already is. Only that
/// needs a pointer.
std::vector<Descriptor> prepare_key(const MappedFile& key, const MappedFile* r1cs, const Descriptor* decoded,
                                    const PreparationProgress& progress = nullptr);

}  // namespace millrace
