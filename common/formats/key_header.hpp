#pragma once

#include <cstdint>

#include "common/algebra/curve_id.hpp"
#include "common/formats/key_format.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// The sizes of a key, for code that does no arithmetic.
struct KeyHeader {
    CurveId curve = CurveId::bn254;
    KeyFormat format = KeyFormat::zkey;
    /// For a setup, how many points it has. Of the fields below, only the sizes in bytes are then set.
    std::uint64_t wires = 0;
    std::uint64_t publics = 0;
    /// A power of two, and a bound on the rows.
    std::uint64_t domain_size = 0;
    /// How many wires have a point for A, and for B. In a .zkey, all do.
    std::uint64_t a_points = 0, b_points = 0;
    /// Non-zero entries of the matrices A and B together. A .params has none: they come from its .r1cs.
    std::uint64_t matrix_entries = 0;
    /// The bases of the five MSMs together, as the file stores them.
    std::uint64_t point_bytes = 0;
    std::uint64_t file_bytes = 0;

    /// Whether a setup takes a polynomial of so many scalars.
    [[nodiscard]] bool takes_length(std::uint64_t scalars) const {
        return format == KeyFormat::blobs ? scalars == wires : scalars > 0 && scalars <= wires;
    }

    friend bool operator==(const KeyHeader&, const KeyHeader&) = default;
};

/// Checks the structure of a .zkey or a .params, decoded or not, and the length of each part, touching a few pages.
/// Faults are `Fault::input`.
KeyHeader read_key_header(const MappedFile& file);

/// Whether it starts like a .ptau or a trusted_setup.txt.
bool looks_like_setup(const MappedFile& file);

/// A .ptau with more points than this is read as if it ended there.
inline constexpr std::uint64_t max_setup_points = std::uint64_t{1} << 28;

/// As `read_key_header`, for a setup.
KeyHeader read_setup_header(const MappedFile& file);

/// The size of what `decode_params` writes; 0 for a .zkey, which is used as it is.
std::uint64_t decoded_key_bytes(const KeyHeader& key);

}  // namespace millrace
