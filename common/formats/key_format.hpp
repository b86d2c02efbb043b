#pragma once

#include <cstdint>

namespace millrace {

/// The kind of file that a key came from. It decides the domain, the basis of H, and how proofs are written.
/// The store keeps the numbers.
enum class KeyFormat : std::uint8_t {
    zkey,    ///< snarkjs's
    params,  ///< bellperson's
    ptau,    ///< snarkjs's powers of tau, as a KZG setup for coefficients
    blobs,   ///< Ethereum's trusted_setup.txt, a KZG setup for the evaluations of blobs
};

/// A setup's jobs are commitments, and not proofs.
constexpr bool is_setup(KeyFormat format) { return format == KeyFormat::ptau || format == KeyFormat::blobs; }

}  // namespace millrace
