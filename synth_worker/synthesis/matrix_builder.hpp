#pragma once

#include "common/matrices/matrices.hpp"

namespace millrace {

/// Builds a .zkey's matrices into a frozen memfd, for any number of processes to map. A damaged entry is a
/// `Fault::input`. The key's pages are dropped as they are read.
Descriptor build_matrices(const MappedFile& key);

struct CircuitMatrices {
    Descriptor matrices, densities;
};

/// Builds a .params's matrices from its .r1cs, with the row that bellperson adds for each input. An .r1cs whose sizes
/// or densities are not the key's is a `Fault::input`.
CircuitMatrices build_matrices(const MappedFile& r1cs, const KeyHeader& key, std::string_view key_name);

}  // namespace millrace
