#pragma once

#include <cstdint>

#include "common/algebra/curve_id.hpp"
#include "common/circuit/shape.hpp"
#include "common/formats/key_format.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// The sizes of a proving key, for code that does no arithmetic.
struct KeyHeader {
    CurveId curve = CurveId::bn254;
    KeyFormat format = KeyFormat::zkey;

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
    /// As in `Groth16Shape`.
    std::uint64_t commitments = 0, committed = 0;

    [[nodiscard]] Groth16Shape shape() const { return {curve, wires, publics, domain_size, commitments, committed}; }

    friend bool operator==(const KeyHeader&, const KeyHeader&) = default;
};

/// Checks the structure of a proving key in any format, and the length of each part, touching a few pages.
/// Faults are `Fault::input`.
KeyHeader read_key_header(const MappedFile& file);

/// Like `read_key_header`, for a KZG setup.
KzgShape read_setup_header(const MappedFile& file);

}  // namespace millrace
