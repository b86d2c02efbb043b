#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/algebra/curve_id.hpp"

namespace millrace {

/// A commitment is a compressed point on BLS12-381. On BN254 it is x then y, big-endian, and zeros for infinity.
constexpr std::size_t commitment_bytes(CurveId curve) { return curve == CurveId::bn254 ? 64 : 48; }

/// Each of the joined commitments as 0x and hex digits.
std::vector<std::string> commitment_texts(CurveId curve, std::span<const std::uint8_t> joined);

/// 0x and two hex digits for each byte.
std::string hex_text(std::span<const std::uint8_t> bytes);

}  // namespace millrace
