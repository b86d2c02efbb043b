#include "client/library/hosted_cluster.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <vector>

namespace millrace::library {
namespace {

namespace fs = std::filesystem;

/// Where the library's file lies, as of loading: the loader's path may be relative to a folder that is left later.
const fs::path library_folder = [] {
    Dl_info library{};
    std::error_code unknown;
    const bool found = ::dladdr(&library_folder, &library) != 0 && library.dli_fname != nullptr;
    return found ? fs::canonical(library.dli_fname, unknown).parent_path() : fs::path();
}();

/// The one that was installed or built with the library, or else a name to look for on the PATH.
std::string find_program() {
    for (const char* folder : {MILLRACE_BIN_FROM_LIB, "../bin"}) {
        const fs::path program = library_folder / folder / "millrace";
        if (program.is_absolute() && ::access(program.c_str(), X_OK) == 0) return program;
    }
    return "millrace";
}

/// The child inherits nothing from the host program: no signal state, no terminal, and no descriptor but the lifeline.
pid_t spawn_up(const protocol::Address& address, const Descriptor& lifeline) {
    std::string program = find_program(), command = "up";
    std::string setting = fmt::format("{}={}", protocol::hosted_address_variable, address.text());
    char* const arguments[] = {program.data(), command.data(), nullptr};
    std::vector<char*> environment{setting.data()};
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) environment.push_back(*entry);
    environment.push_back(nullptr);

    sigset_t none, all;
    ::sigemptyset(&none);
    ::sigfillset(&all);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    ::posix_spawnattr_setsigdefault(&attributes, &all);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    int error = ::posix_spawn_file_actions_adddup2(&files, lifeline.get(), STDIN_FILENO);
    if (error == 0) error = ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (error == 0) error = ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    if (error == 0) error = ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    pid_t child = 0;
    if (error == 0) error = ::posix_spawnp(&child, program.c_str(), &files, &attributes, arguments, environment.data());
    ::posix_spawn_file_actions_destroy(&files);
    ::posix_spawnattr_destroy(&attributes);

    errno = error;
    if (error != 0) fail_with_errno(Fault::system, "run", "`millrace`, beside the library or on the PATH");
    return child;
}

}  // namespace

HostedCluster::HostedCluster() : owner_(::getpid()) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_with_errno(Fault::system, "create", "a socket");
    }
    lifeline_ = Descriptor(ends[0]);
    child_ = spawn_up(address_, Descriptor(ends[1]));

    char report[4096];
    ssize_t size = 0;
    while ((size = ::recv(lifeline_.get(), report, sizeof(report), 0)) < 0 && errno == EINTR) {
    }
    const std::string_view text = size > 0 ? std::string_view(report, size) : "`millrace up` ended at once";
    if (text == protocol::hosted_ready) return;
    stop();
    fail(Fault::system, "cannot start a private cluster: {}", text);
}

void HostedCluster::stop() {
    if (::getpid() != owner_) return;  // A forked copy lets go of its own end only.
    ::shutdown(lifeline_.get(), SHUT_RDWR);
    while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

}  // namespace millrace::library
