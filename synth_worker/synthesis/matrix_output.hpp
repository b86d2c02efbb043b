#pragma once

#include <string>
#include <vector>

#include "common/matrices/matrix_layout.hpp"

namespace millrace {

/// The memfd is filled by `pwrite`, which neither zeroes a page nor faults on it.
template <class T>
void store_in_matrices(const Descriptor& output, std::uint64_t offset, std::span<const T> values) {
    if (!write_fully_at(output.get(), std::as_bytes(values), offset)) {
        fail_with_errno(Fault::memory, "find memory for", "the circuit's matrices");
    }
}

/// Adds the dictionary and the header to a file that has its lines and entries, and freezes it. The coefficients are as
/// their file stores them: times R squared in a .zkey, and plain in the .r1cs of a .params.
void finish_matrices(const Descriptor& output, MatrixLayout layout, const std::vector<Scalar>& coefficients,
                     const std::string& file_name);

}  // namespace millrace
