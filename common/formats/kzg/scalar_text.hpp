#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace {

inline constexpr std::size_t scalar_bytes = 32;

/// Decodes a file of hex text into scalars. Returns nothing for any other file, usually after reading a few bytes. Hex
/// text with no scalar, or that ends inside one, is a `Fault::input`.
std::optional<std::vector<std::byte>> decode_scalar_text(const MappedFile& file);

/// For a file that was refused as raw scalars: a sentence on what it seems to be instead, or an empty one.
std::string why_not_scalar_text(const MappedFile& file);

}  // namespace millrace
