#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/os/descriptor.hpp"

namespace millrace {

struct ExitStatus {
    /// The status that it exited with, or the signal that killed it.
    int code = 0;
    bool killed = false;

    /// Such as "exited with status 1" or "was killed by SIGKILL".
    [[nodiscard]] std::string describe() const;
};

/// A program run without a shell. The kernel kills it when the thread that started it ends, however that ends.
/// It is not told of the service manager, and ignores SIGINT: Ctrl-C reaches the whole process group, and is the
/// parent's to act on.
class ChildProcess {
public:
    struct Command {
        std::filesystem::path program;
        std::vector<std::string> arguments;
        /// The child's descriptors 0, 1, 2, 3 and so on; -1 gives /dev/null. It inherits no others.
        std::vector<int> descriptors;
        /// NAME=value, added to this process's environment.
        std::vector<std::string> environment;
        /// For a third-party program: limits its writable memory and the size of each file that it writes, and gives it
        /// a process group of its own, all of which `signal` reaches.
        std::optional<std::uint64_t> confine_to_bytes;
    };

    /// The status of a child that could not run its program.
    static constexpr int cannot_run = 127;

    /// Returns without waiting for the program to load, so that several load at once.
    explicit ChildProcess(const Command& command);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    /// Kills the child, without waiting for it.
    ~ChildProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Does nothing once the child has been reaped.
    void signal(int number) const;

    /// Does not reap the child.
    [[nodiscard]] bool has_exited() const;
    std::optional<ExitStatus> try_wait();
    ExitStatus wait();

private:
    void reap(int options);

    pid_t pid_ = 0;
    bool leads_group_ = false;
    std::optional<ExitStatus> status_;
};

/// Execs the program, keeping this process's environment and signals. Uses only `program`, `arguments` and
/// `descriptors`.
[[noreturn]] void replace_process(const ChildProcess::Command& command);

std::filesystem::path own_folder();

/// A descriptor that becomes readable when the process has exited. Empty if it is gone, or the kernel has no pidfds.
Descriptor open_pidfd(pid_t pid);
void kill_through_pidfd(const Descriptor& pidfd);

struct Pipe {
    Descriptor read_end, write_end;

    static Pipe create();
};

}  // namespace millrace
