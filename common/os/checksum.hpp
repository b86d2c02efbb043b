#pragma once

#include "common/os/mapped_file.hpp"

namespace millrace {

/// The 64-bit XXH3. It finds accidents, not forgeries. Stored values depend on it, so it never changes.
std::uint64_t checksum_of(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// Chained over parts of 8 MiB, each the seed of the next, so that a large file is never all mapped in.
std::uint64_t checksum_of(const MappedFile& file);

}  // namespace millrace
