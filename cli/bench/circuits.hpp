#pragma once

#include <cstdint>
#include <string>

#include "common/algebra/curve_id.hpp"
#include "common/os/output_file.hpp"

namespace millrace {

enum class CircuitKind : std::uint8_t {
    bits,   ///< Like SHA-256: a witness of 0s and 1s, a third of it in B.
    dense,  ///< Like Poseidon: full-width values and coefficients, two thirds of the witness in B.
};

/// A generated circuit with one public signal. The same description always gives the same files.
struct CircuitSpec {
    static constexpr std::uint64_t min_rows = 1 << 8, max_rows = 1 << 28;

    CircuitKind kind = CircuitKind::bits;
    CurveId curve = CurveId::bn254;
    /// The key's rows: two more than the constraints.
    std::uint64_t rows = min_rows;
    std::uint64_t seed = 1;

    /// From the words that a user typed. Anything else, or a size out of range, is a `Fault::input`.
    static CircuitSpec parse(const std::string& kind, const std::string& curve, const std::string& size,
                             std::uint64_t seed);

    /// Such as "bits-bn254-65536-seed1".
    [[nodiscard]] std::string name() const;
};

/// Writes the .r1cs and a .wtns that satisfies it, without committing them.
void write_circuit(const CircuitSpec& spec, OutputFile& r1cs, OutputFile& witness);

}  // namespace millrace
