#pragma once

#include <cstdint>

#include "common/algebra/curve_id.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// The sizes of a key, for code that does no arithmetic.
struct KeyHeader {
    CurveId curve = CurveId::bn254;
    std::uint64_t wires = 0;
    std::uint64_t publics = 0;
    /// A power of two, and a bound on the rows.
    std::uint64_t domain_size = 0;
    /// Non-zero entries of the matrices A and B together.
    std::uint64_t matrix_entries = 0;
    /// The bases of the five MSMs together, as the file stores them.
    std::uint64_t point_bytes = 0;
    std::uint64_t file_bytes = 0;

    friend bool operator==(const KeyHeader&, const KeyHeader&) = default;
};

/// Checks a .zkey's structure and every section's length, touching a few pages. Faults are `Fault::input`.
KeyHeader read_key_header(const MappedFile& file);

}  // namespace millrace
