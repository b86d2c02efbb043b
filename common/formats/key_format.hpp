#pragma once

#include <cstdint>

namespace millrace {

/// Selects a row of the table in format_table.cpp. The store keeps these numbers, so none may change.
enum class KeyFormat : std::uint8_t {
    zkey,      ///< snarkjs's proving key
    params,    ///< bellperson's
    ptau,      ///< snarkjs's powers of tau, as a KZG setup for coefficients
    blobs,     ///< Ethereum's trusted_setup.txt, a KZG setup for the evaluations of blobs
    gnark,     ///< gnark's proving key, from version 0.11 on
    gnark_08,  ///< that of gnark 0.8, whose proofs are shorter
};

}  // namespace millrace
