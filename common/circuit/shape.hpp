#pragma once

#include <cstdint>
#include <variant>

#include "common/algebra/curve_id.hpp"

namespace millrace {

/// A circuit whose jobs are Groth16 proofs.
struct Groth16Shape {
    CurveId curve = CurveId::bn254;
    /// The wires are the constant 1, then the public signals, then the rest.
    std::uint64_t wires = 0, publics = 0;
    /// A power of two, and a bound on the rows.
    std::uint64_t domain_size = 0;
    /// How many commitments a gnark circuit makes, and how many private wires they cover together.
    std::uint64_t commitments = 0, committed = 0;
};

/// A file with more points than this is read as if it ended there.
inline constexpr std::uint64_t max_setup_points = std::uint64_t{1} << 28;

/// A KZG setup, whose jobs commit to polynomials.
struct KzgShape {
    CurveId curve = CurveId::bn254;
    std::uint64_t points = 0;
    /// Whether each polynomial is a blob, with a scalar for every point. Otherwise it may be shorter.
    bool takes_blobs = false;
    /// Proofs need more of a setup: powers of tau in G2, and for a blob's cells also in G1.
    std::uint64_t g2_points = 0;
    bool has_monomials = false;

    [[nodiscard]] bool takes_length(std::uint64_t scalars) const {
        return takes_blobs ? scalars == points : scalars > 0 && scalars <= points;
    }
    [[nodiscard]] std::uint64_t point_bytes() const { return points * (curve == CurveId::bn254 ? 64 : 96); }
};

/// What a circuit is, whichever file it came from.
using CircuitShape = std::variant<Groth16Shape, KzgShape>;

inline CurveId curve_of(const CircuitShape& shape) {
    return std::visit([](const auto& each) { return each.curve; }, shape);
}

/// What a job asks of its circuit.
enum class Operation : std::uint8_t { prove, commit };

/// A circuit's shape decides the operation of all its jobs. Those that commit may also ask for `KzgParts`.
inline Operation operation_of(const CircuitShape& shape) {
    return std::holds_alternative<KzgShape>(shape) ? Operation::commit : Operation::prove;
}

}  // namespace millrace
