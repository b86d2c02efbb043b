#include "cli/bench/process_tree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>

#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

/// The start of one of a process's files. It is empty if the process has gone, and nothing if access is denied.
std::optional<std::string> read_proc_file(pid_t pid, const char* name) {
    const Descriptor file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && (errno == EACCES || errno == EPERM)) return std::nullopt;
    char text[1024];
    const ssize_t size = file ? read(file.get(), text, sizeof(text)) : 0;
    return std::string(text, size > 0 ? size : 0);
}

std::multimap<pid_t, pid_t> children_by_parent() {
    std::multimap<pid_t, pid_t> children;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
        const std::string name = entry.path().filename();
        pid_t pid = 0;
        if (std::from_chars(name.data(), name.data() + name.size(), pid).ec != std::errc{}) continue;
        // "pid (name) S parent ...", where the name may hold anything.
        const std::string status = read_proc_file(pid, "stat").value_or("");
        const std::size_t name_end = status.rfind(')');
        if (name_end == std::string::npos || name_end + 4 >= status.size()) continue;
        children.emplace(static_cast<pid_t>(std::strtol(&status[name_end + 4], nullptr, 10)), pid);
    }
    return children;
}

void append_children(const std::multimap<pid_t, pid_t>& all, pid_t parent, std::vector<pid_t>& pids) {
    for (auto child = all.lower_bound(parent); child != all.upper_bound(parent); ++child) pids.push_back(child->second);
}

/// The kernel also denies a process's memory files while it is exiting, when its size is already zero.
bool has_memory(pid_t pid) {
    return std::strtoull(read_proc_file(pid, "statm").value_or("1").c_str(), nullptr, 10) > 0;
}

}  // namespace

std::vector<pid_t> children_of(pid_t parent) {
    std::vector<pid_t> children;
    append_children(children_by_parent(), parent, children);
    return children;
}

std::uint64_t children_cpu_ticks(pid_t parent) {
    constexpr int fields_before_times = 11;
    std::uint64_t total = 0;
    for (const pid_t child : children_of(parent)) {
        const std::string status = read_proc_file(child, "stat").value_or("");
        std::istringstream fields(status.substr(status.rfind(')') + 1));
        std::string skipped;
        for (int i = 0; i < fields_before_times; ++i) fields >> skipped;
        if (std::uint64_t user = 0, system = 0; fields >> user >> system) total += user + system;
    }
    return total;
}

std::optional<std::uint64_t> tree_pss_bytes(pid_t root) {
    constexpr std::string_view label = "\nPss:";
    const std::multimap<pid_t, pid_t> all = children_by_parent();
    std::vector<pid_t> tree{root};
    std::uint64_t total_kib = 0;
    for (std::size_t next = 0; next < tree.size(); ++next) {
        append_children(all, tree[next], tree);
        const std::optional<std::string> summary = read_proc_file(tree[next], "smaps_rollup");
        if (!summary && has_memory(tree[next])) return std::nullopt;
        if (const std::size_t at = summary ? summary->find(label) : std::string::npos; at != std::string::npos) {
            total_kib += std::strtoull(summary->c_str() + at + label.size(), nullptr, 10);
        }
    }
    return total_kib * 1024;
}

}  // namespace millrace
