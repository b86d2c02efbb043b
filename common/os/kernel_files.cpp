#include "common/os/kernel_files.hpp"

#include <cmath>
#include <fstream>

namespace millrace {

namespace fs = std::filesystem;

std::string read_first_line(const fs::path& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

std::optional<std::uint64_t> read_number(const fs::path& path) {
    std::ifstream file(path);
    std::uint64_t number = 0;
    return file.peek() != '-' && file >> number ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> read_labelled(const fs::path& path, const std::string& label) {
    std::ifstream file(path);
    std::uint64_t number = 0;
    for (std::string word; file >> word;) {
        if (word == label && file >> number) return number;
    }
    return std::nullopt;
}

std::string read_choice(const fs::path& path) {
    const std::string line = read_first_line(path);
    const std::size_t open = line.find('['), close = line.find(']', open);
    return close == std::string::npos ? "" : line.substr(open + 1, close - open - 1);
}

std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
    std::vector<fs::path> folders;
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string id, controllers, name;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, name);) {
        const bool unified = controllers.empty();
        if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
        const fs::path mount = root / "sys/fs/cgroup" / (unified ? "" : controller);
        for (fs::path group = name;; group = group.parent_path()) {
            folders.push_back(mount / group.relative_path());
            if (!group.has_relative_path()) break;
        }
    }
    return folders;
}

std::optional<double> cpu_quota(const fs::path& root) {
    std::optional<double> tightest;
    for (const fs::path& folder : cgroup_folders(root, "cpu")) {
        double quota_us = 0, period_us = 0;
        if (!(std::ifstream(folder / "cpu.max") >> quota_us >> period_us)) {
            quota_us = static_cast<double>(read_number(folder / "cpu.cfs_quota_us").value_or(0));
            period_us = static_cast<double>(read_number(folder / "cpu.cfs_period_us").value_or(0));
        }
        if (quota_us <= 0 || period_us <= 0) continue;
        if (!tightest || quota_us / period_us < *tightest) tightest = quota_us / period_us;
    }
    return tightest;
}

unsigned threads_under_quota(std::size_t cpus, const fs::path& root) {
    const double threads = std::ceil(cpu_quota(root).value_or(0));
    return threads < static_cast<double>(cpus) ? static_cast<unsigned>(threads) : 0;
}

}  // namespace millrace
