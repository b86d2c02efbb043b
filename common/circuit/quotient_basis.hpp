#pragma once

#include <cstdint>

namespace millrace {

/// The scalars that multiply a proving key's points H.
enum class QuotientBasis : std::uint8_t {
    /// The values of a b - c on the domain's coset, in natural order, as in snarkjs's keys.
    coset_values,
    /// The coefficients of (a b - c) / (x^n - 1), in bit-reversed order, as in bellperson's.
    coefficients,
};

}  // namespace millrace
