#pragma once

#include "common/algebra/curves.hpp"
#include "common/formats/kzg/commitments.hpp"

namespace millrace {

/// The points joined, `commitment_bytes` each. Any may be infinity.
template <class Curve>
std::vector<std::uint8_t> encode_commitments(std::span<const G1Affine<Curve>> points);

}  // namespace millrace
