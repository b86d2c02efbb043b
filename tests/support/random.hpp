#pragma once

#include <random>

#include "common/algebra/fp2.hpp"

namespace millrace::testing {

using Random = std::mt19937_64;

/// A uniform element of a prime field or of its quadratic extension.
template <class F>
F random_element(Random& random) {
    if constexpr (requires { typename F::Base; }) {
        return {random_element<typename F::Base>(random), random_element<typename F::Base>(random)};
    } else {
        F value;
        do {
            for (Limb& limb : value.montgomery.limb) limb = random();
            value.montgomery = value.montgomery >> (8 * sizeof(F) - F::bits);
        } while (!value.is_reduced());
        return value;
    }
}

}  // namespace millrace::testing
