#pragma once

#include <deque>
#include "coordinator/host.hpp"

namespace millrace::coordinator {

/// Gives the scheduler its events, one at a time, and has its commands carried out.
class SchedulerDriver {
public:
    using Executor = std::function<void(const scheduler::Command&)>;

    SchedulerDriver(Host& host, Executor executor)
        : host_(host), executor_(std::move(executor)), scheduler_(host.settings) {}

    void feed(scheduler::Event event);
    [[nodiscard]] const scheduler::Scheduler& scheduler() const { return scheduler_; }
    /// Called before each event. It must not feed another event.
    std::function<void()> on_event = [] {};

    void execute(const scheduler::Warn& command);
    void execute(const scheduler::Mark& command);

private:
    Host& host_;
    Executor executor_;
    scheduler::Scheduler scheduler_;
    /// Carrying out a command may raise an event, which waits its turn here.
    std::deque<scheduler::Event> events_;
};

}  // namespace millrace::coordinator
