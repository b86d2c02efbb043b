#pragma once

#include <cstdint>
#include <filesystem>

namespace millrace {

/// What this process and its children can still take without swapping: the host's MemAvailable, or the room left
/// under the tightest cgroup limit if that is less. `root` holds proc/ and sys/.
std::uint64_t available_memory_bytes(const std::filesystem::path& root = "/");

/// Nine tenths of the available memory. The rest is for what a budget does not count: the programs, and the host.
std::uint64_t default_budget_bytes();

/// The most that this program has had in memory at once, shared pages included.
std::uint64_t peak_resident_bytes();

}  // namespace millrace
