#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/base/units.hpp"

/// What the host offers in huge pages. `root` holds proc/ and sys/.
namespace millrace {

inline constexpr std::uint64_t huge_page_size_bytes = 2 * mebibyte;

/// How much of the pool that the administrator set aside is sure to be there for this process, on this node.
std::uint64_t huge_pool_room_bytes(int node, const std::filesystem::path& root = "/");

/// When shared memory gets transparent huge pages, in the kernel's words: "always", "within_size", "advise", "never"
/// and so on. Empty if the kernel has none.
std::string shared_huge_page_mode(const std::filesystem::path& root = "/");

/// Turns transparent huge pages off for this process.
void refuse_huge_pages();

}  // namespace millrace
