#pragma once

#include <cstdint>
#include <string_view>

namespace millrace {

enum class CurveId : std::uint8_t { bn254, bls12_381 };

constexpr std::string_view curve_name(CurveId curve) { return curve == CurveId::bn254 ? "BN254" : "BLS12-381"; }

}  // namespace millrace
