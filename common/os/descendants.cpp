#include "common/os/descendants.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace millrace {
namespace {

std::vector<pid_t> own_children() {
    std::vector<pid_t> children;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
         entry.increment(error)) {
        const pid_t pid = std::atoi(entry->path().filename().c_str());
        if (pid == 0) continue;
        // "PID (NAME) STATE PARENT", where the name may hold any character.
        std::string status;
        std::getline(std::ifstream(entry->path() / "stat"), status, '\0');
        const std::size_t name_end = status.rfind(") ");
        if (name_end != std::string::npos && std::atoi(status.substr(name_end + 3).c_str()) == ::getpid())
            children.push_back(pid);
    }
    return children;
}

}  // namespace

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

void kill_descendants() {
    for (bool has_killed = true; has_killed && ::waitpid(-1, nullptr, WNOHANG) >= 0;) {
        has_killed = false;
        for (const pid_t child : own_children()) {
            if (::kill(child, SIGKILL) != 0) continue;
            ::waitpid(child, nullptr, 0);
            has_killed = true;
        }
    }
}

// A limit may be the user's, a cgroup's or the host's, so only trying tells. A child counts until it is reaped.
unsigned spare_processes(unsigned wanted) {
    std::vector<pid_t> children;
    children.reserve(wanted);
    while (children.size() < wanted) {
        const pid_t child = ::fork();
        if (child == 0) ::_exit(0);
        if (child < 0) break;
        children.push_back(child);
    }
    for (const pid_t child : children) ::waitpid(child, nullptr, 0);
    return children.size();
}

}  // namespace millrace
