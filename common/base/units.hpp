#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

inline constexpr std::uint64_t kibibyte = 1024, mebibyte = kibibyte * 1024, gibibyte = mebibyte * 1024;

/// Gives text such as "512 B" or "1.50 GiB".
std::string format_bytes(std::uint64_t bytes);

/// A number and a unit, in either case: "512 MiB", "1.5GB", "64G". KiB and K are 1024 bytes, kB is 1000, and so on
/// up to TiB. Empty for anything else, a number without a unit included.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

/// Numbers with units, which add up: "500ms", "90 s", "1.5h", "1h 30min", "2 days". Empty for anything else, a number
/// without a unit included.
std::optional<std::uint64_t> parse_duration_ms(std::string_view text);

}  // namespace millrace
