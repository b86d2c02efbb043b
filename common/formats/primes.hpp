#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/algebra/bigint.hpp"
#include "common/algebra/curve_id.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

Scalar scalar_modulus(CurveId curve);

/// The curve whose scalar field has this little-endian prime. Any other prime is a `Fault::input` about `file`.
CurveId curve_of_scalar_prime(std::span<const std::byte> prime, const MappedFile& file);

/// Takes every common spelling, in any case: bn128, bn254, alt_bn128, bls12381, BLS12-381.
std::optional<CurveId> curve_named(std::string_view name);

}  // namespace millrace
