#pragma once

#include <span>
#include <vector>

#include "common/algebra/curves.hpp"

namespace millrace {

/// Divides polynomials by x - z, in the form that a setup takes. Scalars are plain, and below the modulus.
template <class Curve>
class Divider {
public:
    using Fr = typename Curve::Fr;

    explicit Divider(bool takes_blobs);

    /// Returns the polynomial's value at z, and replaces it by (polynomial - value) / (x - z), of the same length.
    Fr divide(std::span<Scalar> polynomial, const Fr& z) const;

private:
    Fr divide_blob(std::span<Scalar> blob, const Fr& z) const;

    /// Where a blob's evaluations lie. Empty for coefficients.
    std::vector<Fr> roots_;
};

}  // namespace millrace
