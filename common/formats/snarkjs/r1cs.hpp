#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "common/algebra/bigint.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/output_file.hpp"

namespace millrace {

struct R1csHeader {
    CurveId curve = CurveId::bn254;
    std::uint64_t wires = 0;
    /// Outputs and public inputs: wires 1 to `publics`.
    std::uint64_t publics = 0;
    std::uint64_t constraints = 0;
    /// Custom gates are for PLONK. Groth16 does not enforce them.
    bool uses_custom_gates = false;

    /// A key has a row for each constraint, and most then have one for the constant wire and each public signal.
    [[nodiscard]] std::uint64_t key_rows(bool has_input_rows = true) const {
        return constraints + (has_input_rows ? publics + 1 : 0);
    }
};

struct Term {
    std::uint32_t wire;
    Scalar coefficient;  ///< Plain.
};

/// a times b equals c, where each is a sum of terms. A wire may repeat.
struct Constraint {
    std::vector<Term> a, b, c;
};

using ConstraintSink = std::function<void(const Constraint&)>;

/// Checks an .r1cs's structure but not its constraints, touching a few pages. Faults are `Fault::input`.
R1csHeader read_r1cs_header(const MappedFile& file);

/// Writes a circuit whose public signals are all outputs. `generate` is called twice, first for the sizes, and
/// must pass the same constraints to its argument both times.
void write_r1cs(const Appender& file, CurveId curve, std::uint32_t wires, std::uint32_t publics,
                const std::function<void(const ConstraintSink&)>& generate);

/// Throws `Fault::input` unless the curve and the sizes are those of the key, which messages call `key_name`.
void check_r1cs_fits_key(const MappedFile& file, const KeyHeader& key, std::string_view key_name);

/// Calls `visit` on each constraint in order. Wires and coefficients are in range.
void for_each_constraint(const MappedFile& file,
                         const std::function<void(std::uint64_t index, const Constraint&)>& visit);

}  // namespace millrace
