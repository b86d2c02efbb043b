#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "common/os/mapped_file.hpp"

namespace millrace::store {

/// SHA-256, in hexadecimal.
std::string sha256(std::span<const std::byte> bytes);

/// Hashes a file, dropping its pages as it goes. Throws if the file changes meanwhile.
std::string sha256(const MappedFile& file);

}  // namespace millrace::store
