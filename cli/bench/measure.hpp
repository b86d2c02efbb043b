#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/os/child_process.hpp"

namespace millrace {

/// A running program whose output is kept. It has no input.
class CapturedProcess {
public:
    explicit CapturedProcess(ChildProcess::Command command);

    ChildProcess& process() { return process_; }
    [[nodiscard]] std::string output() const;
    [[nodiscard]] std::string errors() const;

    /// Waits. Any status but 0 is a `Fault::job` that quotes the end of the program's standard error.
    void expect_success();
    [[noreturn]] void fail_with(const ExitStatus& status) const;

private:
    std::string name_;
    Descriptor output_, errors_;
    ChildProcess process_;
};

struct RunTime {
    /// From before the program starts until it has exited.
    double wall_ms = 0;
    /// User and system time, with that of every process that it started.
    double cpu_ms = 0;
    /// The end of its standard error.
    std::string errors;
};

/// Both run a program that must succeed, and then wait for the processes that it left behind.
RunTime time_command(const ChildProcess::Command& command);
/// The largest sum of PSS seen over the program's processes, or nothing if it cannot be read. Sampling slows them.
std::optional<std::uint64_t> peak_pss_bytes(const ChildProcess::Command& command);

/// Restricts this thread, and all that it starts later, to `count` of its CPUs; 0 keeps all. Returns how many remain.
unsigned restrict_cpus(unsigned count);

std::string processor_name();

}  // namespace millrace
