#pragma once

#include <cstdint>

namespace millrace {

/// The scalars that multiply a proving key's points H.
enum class QuotientBasis : std::uint8_t {
    /// The values of a b - c on the domain's coset, in natural order, as in snarkjs's keys.
    coset_values,
    /// The coefficients of (a b - c) / (x^n - 1), in bit-reversed order, as in bellperson's.
    coefficients,
    /// With a' and b' the rows less their offsets: D(a') b' + a' D(b') for each row, and then a b for each row. D(v) is
    /// x v'(x) / n on the domain. No file from outside has this basis: see docs/derived-keys.md.
    derivatives,
};

}  // namespace millrace
