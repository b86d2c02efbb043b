#pragma once

#include <bit>
#include <cstdint>

/// The sums in one block of SHA-256 share rows: each takes the next bits of one long equation, while that fits the
/// field.
namespace millrace::filecoin::shared_sums {

/// The bits that a sum of so many words is given, whatever their values.
constexpr unsigned result_bits(unsigned addends) { return std::bit_width(addends * std::uint64_t{UINT32_MAX}); }

constexpr bool fits(unsigned used_bits, unsigned more_bits) { return used_bits + more_bits < 254; }

}  // namespace millrace::filecoin::shared_sums
