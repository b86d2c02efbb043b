#pragma once

#include <array>
#include <optional>
#include <string>

namespace millrace {

/// The secret that a farm's hosts share, and that its database never sees.
using FarmKey = std::array<unsigned char, 32>;

/// Reads `farm_key_file`, which holds the key in hexadecimal, in base64 or as its 32 bytes. An empty path gives none.
/// A file that is anything else, or that other users may use, is a `Fault::input`. No message quotes the file.
std::optional<FarmKey> read_farm_key(const std::string& path);

}  // namespace millrace
