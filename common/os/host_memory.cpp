#include "common/os/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>

#include "common/base/units.hpp"

namespace millrace {
namespace {

namespace fs = std::filesystem;

/// The number after the word `label`.
std::optional<std::uint64_t> read_labelled(const fs::path& path, const std::string& label) {
    std::ifstream file(path);
    std::uint64_t number = 0;
    for (std::string word; file >> word;) {
        if (word == label && file >> number) return number;
    }
    return std::nullopt;
}

struct Hierarchy {
    const char* mount;
    const char* limit_file;
    /// In memory.stat: what the kernel cannot reclaim. The page cache it can.
    const char* anonymous;
    const char* shared;
};

constexpr Hierarchy version2{"sys/fs/cgroup", "memory.max", "anon", "shmem"};
constexpr Hierarchy version1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss", "total_shmem"};

std::uint64_t room_under(const fs::path& root, const Hierarchy& hierarchy, fs::path group, std::uint64_t room) {
    for (;; group = group.parent_path()) {
        const fs::path folder = root / hierarchy.mount / group.relative_path();
        // No limit is "max" in version 2, and nearly 2^63 in version 1.
        if (std::uint64_t limit = 0; std::ifstream(folder / hierarchy.limit_file) >> limit && limit < 1ULL << 62) {
            const std::uint64_t used = read_labelled(folder / "memory.stat", hierarchy.anonymous).value_or(0) +
                                       read_labelled(folder / "memory.stat", hierarchy.shared).value_or(0);
            room = std::min(room, limit - std::min(limit, used));
        }
        if (!group.has_relative_path()) return room;
    }
}

}  // namespace

std::uint64_t available_memory_bytes(const fs::path& root) {
    const auto available_kib = read_labelled(root / "proc/meminfo", "MemAvailable:");
    std::uint64_t room =
        available_kib ? *available_kib * kibibyte : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);

    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string id, controllers, group;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
        if (controllers.empty()) room = room_under(root, version2, group, room);
        if (controllers.find("memory") != std::string::npos) room = room_under(root, version1, group, room);
    }
    return room;
}

}  // namespace millrace
