#include "common/os/huge_pages.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>

#include "common/os/kernel_files.hpp"

namespace millrace {

std::uint64_t huge_pool_room_bytes(int node, const std::filesystem::path& root) {
    const auto bytes_in = [&](const std::string& folder, const char* file) {
        return read_number(root / folder / "hugepages/hugepages-2048kB" / file).value_or(0) * huge_page_size_bytes;
    };
    std::uint64_t room = bytes_in(fmt::format("sys/devices/system/node/node{}", node), "free_hugepages");
    if (room == 0) return 0;

    // A cgroup's limit bites when a page is first used, which a reservation does not guard against.
    for (const std::filesystem::path& folder : cgroup_folders(root, "hugetlb")) {
        for (const auto& [limit_file, usage_file] :
             {std::pair("hugetlb.2MB.max", "hugetlb.2MB.current"),
              std::pair("hugetlb.2MB.limit_in_bytes", "hugetlb.2MB.usage_in_bytes")}) {
            const auto limit = read_number(folder / limit_file);
            if (limit) room = std::min(room, *limit - std::min(*limit, read_number(folder / usage_file).value_or(0)));
        }
    }
    // The kernel does not say whose the reservations are, nor for which node, so all count against this one.
    return room - std::min(room, bytes_in("sys/kernel/mm", "resv_hugepages"));
}

std::string shared_huge_page_mode(const std::filesystem::path& root) {
    const std::filesystem::path folder = root / "sys/kernel/mm/transparent_hugepage";
    const std::string general = read_choice(folder / "shmem_enabled");
    const std::string for_size = read_choice(folder / "hugepages-2048kB/shmem_enabled");
    return for_size.empty() || for_size == "inherit" || general == "deny" ? general : for_size;
}

void refuse_huge_pages() { ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }

}  // namespace millrace
