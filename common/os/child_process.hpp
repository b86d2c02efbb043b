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
        /// What becomes its descriptors 0, 1, 2, 3 and so on; -1 gives /dev/null. It has no others.
        std::vector<int> descriptors;
        /// NAME=value, added to this process's environment.
        std::vector<std::string> environment;
        /// For another project's program. It bounds the program's writable memory and each file that it writes, and
        /// gives it a process group, all of which `signal` then reaches.
        std::optional<std::uint64_t> confine_to_bytes;
    };

    /// The status of a child that could not run its program.
    static constexpr int cannot_run = 127;

    /// Returns without waiting for the program to load, so that several load at once.
    explicit ChildProcess(const Command& command);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    /// Kills it, and does not wait.
    ~ChildProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Does nothing once it has been reaped.
    void signal(int number) const;

    /// Does not reap it.
    [[nodiscard]] bool has_exited() const;
    std::optional<ExitStatus> try_wait();
    ExitStatus wait();

private:
    void reap(int options);

    pid_t pid_ = 0;
    bool leads_group_ = false;
    std::optional<ExitStatus> status_;
};

/// Runs the program in this process's place, with its environment and its signals. Only `program`, `arguments` and
/// `descriptors` count.
[[noreturn]] void replace_process(const ChildProcess::Command& command);

/// The folder of the running program.
std::filesystem::path own_folder();

/// A descriptor that becomes readable when the process has exited. Empty if it is gone, or the kernel has no pidfds.
Descriptor open_pidfd(pid_t pid);
void kill_through_pidfd(const Descriptor& pidfd);

struct Pipe {
    Descriptor read_end, write_end;

    static Pipe create();
};

}  // namespace millrace
