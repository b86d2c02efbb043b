#include "common/os/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/base/printable.hpp"
#include "common/os/service_manager.hpp"

namespace millrace {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size());
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    return pointers;
}

std::vector<char*> checked_arguments(const ChildProcess::Command& command) {
    // Another project's program may be reached through a descriptor that only the child has.
    if (!command.confine_to_bytes && ::access(command.program.c_str(), X_OK) != 0) {
        fail_with_errno(Fault::system, "run", printable(command.program.string()));
    }
    std::vector<char*> arguments = pointers_to(command.arguments);
    arguments.insert(arguments.begin(), const_cast<char*>(command.program.c_str()));
    arguments.push_back(nullptr);
    return arguments;
}

// These three run between fork and exec, so they allocate nothing.

void confine(std::uint64_t bytes) {
    ::setpgid(0, 0);
    const rlimit limit{bytes, bytes};
    // Either is refused only if a tighter limit already holds.
    ::setrlimit(RLIMIT_DATA, &limit);
    ::setrlimit(RLIMIT_FSIZE, &limit);
}

bool renumber(std::span<int> descriptors) {
    // First move them all out of the way, since one may already have the number that another is to get.
    const auto count = static_cast<int>(descriptors.size());
    for (int& number : descriptors) {
        number = ::fcntl(number >= 0 ? number : ::open("/dev/null", O_RDWR | O_CLOEXEC), F_DUPFD_CLOEXEC, count);
    }
    for (int target = 0; target < count; ++target) {
        if (::dup2(descriptors[target], target) < 0) return false;
    }
    ::close_range(count, ~0U, 0);
    return true;
}

[[noreturn]] void become(char* const* arguments, char* const* environment, std::span<int> descriptors, pid_t parent) {
    // The parent may have died before the request.
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) ::_exit(ChildProcess::cannot_run);
    ::signal(SIGINT, SIG_IGN);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    if (renumber(descriptors)) ::execve(arguments[0], arguments, environment);
    ::_exit(ChildProcess::cannot_run);
}

}  // namespace

std::string ExitStatus::describe() const {
    if (!killed) return fmt::format("exited with status {}", code);
    const char* name = ::sigabbrev_np(code);
    return name != nullptr ? fmt::format("was killed by SIG{}", name) : fmt::format("was killed by signal {}", code);
}

ChildProcess::ChildProcess(const Command& command) : leads_group_(command.confine_to_bytes.has_value()) {
    const std::vector<char*> arguments = checked_arguments(command);
    // The additions go first, where getenv finds them before any older value.
    std::vector<char*> environment = pointers_to(command.environment);
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!is_service_variable(*entry)) environment.push_back(*entry);
    }
    environment.push_back(nullptr);
    std::vector<int> descriptors = command.descriptors;
    if (descriptors.size() < 3) descriptors.resize(3, -1);

    const pid_t parent = ::getpid();
    pid_ = ::fork();
    if (pid_ < 0) fail_with_errno(Fault::system, "start", printable(command.program.string()));
    if (pid_ == 0 && command.confine_to_bytes) confine(*command.confine_to_bytes);
    if (pid_ == 0) become(arguments.data(), environment.data(), descriptors, parent);
    if (leads_group_) ::setpgid(pid_, pid_);  // Here too, so that the group exists before any signal is sent.
}

ChildProcess::~ChildProcess() {
    signal(SIGKILL);
    try_wait();
}

void ChildProcess::signal(int number) const {
    if (!status_) ::kill(leads_group_ ? -pid_ : pid_, number);
}

bool ChildProcess::has_exited() const {
    siginfo_t info{};
    return status_ || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

std::optional<ExitStatus> ChildProcess::try_wait() {
    reap(WNOHANG);
    return status_;
}

ExitStatus ChildProcess::wait() {
    while (!status_) reap(0);
    return *status_;
}

void ChildProcess::reap(int options) {
    if (status_) return;
    int status = 0;
    const pid_t reaped = ::waitpid(pid_, &status, options);
    if (reaped == pid_) {
        status_ = WIFSIGNALED(status) ? ExitStatus{WTERMSIG(status), true} : ExitStatus{WEXITSTATUS(status), false};
    } else if (reaped < 0 && errno == ECHILD) {  // With SIGCHLD ignored, the kernel keeps no status.
        status_ = ExitStatus{};
    }
}

void replace_process(const ChildProcess::Command& command) {
    const std::vector<char*> arguments = checked_arguments(command);
    std::vector<int> descriptors = command.descriptors;
    if (renumber(descriptors)) ::execv(arguments[0], arguments.data());
    fail_with_errno(Fault::system, "run", printable(command.program.string()));
}

std::filesystem::path own_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

Descriptor open_pidfd(pid_t pid) { return Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void kill_through_pidfd(const Descriptor& pidfd) { ::syscall(SYS_pidfd_send_signal, pidfd.get(), SIGKILL, nullptr, 0); }

Pipe Pipe::create() {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) fail_with_errno(Fault::system, "create", "a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace millrace
