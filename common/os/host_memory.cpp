#include "common/os/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/units.hpp"
#include "common/os/kernel_files.hpp"

namespace millrace {
namespace {

struct MemoryLimit {
    const char* file;
    /// The memory.stat labels of what the kernel cannot reclaim, unlike the page cache.
    const char* anonymous;
    const char* shared;
};

/// Past memory.high nothing is killed, but the kernel swaps what it can and stalls every allocation.
constexpr std::array<MemoryLimit, 3> memory_limits{{{"memory.max", "anon", "shmem"},
                                                    {"memory.high", "anon", "shmem"},
                                                    {"memory.limit_in_bytes", "total_rss", "total_shmem"}}};

}  // namespace

std::uint64_t available_memory_bytes(const std::filesystem::path& root) {
    const auto available_kib = read_labelled(root / "proc/meminfo", "MemAvailable:");
    std::uint64_t room =
        available_kib ? *available_kib * kibibyte : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);

    for (const std::filesystem::path& folder : cgroup_folders(root, "memory")) {
        for (const MemoryLimit& kind : memory_limits) {
            // No limit is "max" in version 2, and nearly 2^63 in version 1.
            const auto limit = read_number(folder / kind.file);
            if (!limit || *limit >= 1ULL << 62) continue;
            const std::uint64_t used = read_labelled(folder / "memory.stat", kind.anonymous).value_or(0) +
                                       read_labelled(folder / "memory.stat", kind.shared).value_or(0);
            room = std::min(room, *limit - std::min(*limit, used));
        }
    }
    return room;
}

std::uint64_t default_budget_bytes() { return available_memory_bytes() / 10 * 9; }

std::uint64_t peak_resident_bytes() { return read_labelled("/proc/self/status", "VmHWM:").value_or(0) * kibibyte; }

}  // namespace millrace
