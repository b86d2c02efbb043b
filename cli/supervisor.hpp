#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <span>

#include "cli/signal_gate.hpp"
#include "common/os/child_process.hpp"

namespace millrace::cli {

/// Thrown when a signal asks the process to end.
struct Interrupted {
    int signal;
};

/// Keeps programs running as children of this process, which must have one thread. They die with it.
class Supervisor {
public:
    using Clock = std::chrono::steady_clock;

    struct Death {
        std::string program;
        ExitStatus status;
        /// How many times in a row the program has now died young, this time included.
        unsigned early_deaths = 0;
    };

    /// `on_death` comes before each restart, and may throw to prevent it.
    explicit Supervisor(std::function<void(const Death&)> on_death) : on_death_(std::move(on_death)) {}

    void start(ChildProcess::Command command);

    /// Restarts what dies until one of the descriptors is readable, and returns its index; or until the deadline.
    /// Throws `Interrupted`.
    std::optional<std::size_t> wait(std::span<const int> descriptors, std::optional<Clock::time_point> deadline);

    void kill_all();
    /// After `kill_all`: waits for the children to be gone, but not past the deadline.
    void reap_all(Clock::time_point deadline);

private:
    struct Child {
        ChildProcess::Command command;
        std::optional<ChildProcess> process;
        /// When it started or, if it is not running, when it is to.
        Clock::time_point start_time;
        unsigned early_deaths = 0;
    };

    void bury(Child& child, ExitStatus status);
    /// Returns the time of the next restart that is not yet due.
    std::optional<Clock::time_point> restart_due_children();

    std::function<void(const Death&)> on_death_;
    SignalGate signals_;
    std::list<Child> children_;
};

}  // namespace millrace::cli
