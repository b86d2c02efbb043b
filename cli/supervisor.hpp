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
        /// How many times in a row the program has died soon after starting, this time included.
        unsigned early_deaths = 0;
    };

    /// `on_death` comes before each restart, and may throw to prevent it.
    explicit Supervisor(std::function<void(const Death&)> on_death) : on_death_(std::move(on_death)) {}

    using ChildId = std::size_t;
    ChildId start(ChildProcess::Command command);

    /// Does nothing if the program is between two runs.
    void signal(ChildId child, int number);
    /// Asks a program to end, and keeps the others running until it has, or until the deadline. Throws `Interrupted`.
    void retire(ChildId child, Clock::time_point deadline);

    /// Restarts what dies until one of the descriptors is readable, and returns its index; or until the deadline.
    /// Throws `Interrupted`.
    std::optional<std::size_t> wait(std::span<const int> descriptors, std::optional<Clock::time_point> deadline);

    void kill_all(std::optional<ChildId> spared = std::nullopt);
    /// After `kill_all`: waits for the children to be gone, but not past the deadline.
    void reap_all(Clock::time_point deadline);

private:
    struct Child {
        ChildProcess::Command command;
        std::optional<ChildProcess> process;
        /// When the program started or, if it is not running, when it will.
        Clock::time_point start_time;
        unsigned early_deaths = 0;
        bool retiring = false;
    };

    Child& child_at(ChildId id) { return *std::next(children_.begin(), id); }
    /// Reaps dead children. Returns true, without looking at the rest, as soon as a retiring child has ended.
    bool bury_the_dead();
    void bury(Child& child, ExitStatus status);
    /// Returns the time of the next restart that is not yet due.
    std::optional<Clock::time_point> restart_due_children();

    std::function<void(const Death&)> on_death_;
    SignalGate signals_;
    std::list<Child> children_;
    /// Whether a SIGCHLD may have been taken since the children were last looked at.
    bool may_have_dead_ = false;
};

}  // namespace millrace::cli
