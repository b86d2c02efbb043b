#pragma once

#include <cstdint>

#include "common/algebra/bigint.hpp"

namespace millrace {

/// A proof's randomness. It is as secret as the witness. The same blinding always gives the same proof.
struct Blinding {
    enum class Kind : std::uint8_t {
        /// r and s are 256 random bits each. The prover may use them in any way that gives a uniform proof.
        random,
        /// r and s are below the modulus, and are the r and s of Groth's paper: other provers give the same proof.
        given,
    };

    Kind kind = Kind::random;
    Scalar r{}, s{};
};

}  // namespace millrace
