#pragma once

#include <cstdint>

namespace millrace {

/// The kind of file that a key came from. It decides the domain, the basis of H, and how proofs are written.
enum class KeyFormat : std::uint8_t {
    zkey,    ///< snarkjs's
    params,  ///< bellperson's
};

}  // namespace millrace
