#include "coordinator/scheduler_driver.hpp"

#include <cstdlib>
#include "common/base/log.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void SchedulerDriver::feed(Event event) {
    on_event();
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;  // A call further up is working through them.
    try {
        for (; !events_.empty(); events_.pop_front()) {
            for (const Command& command : scheduler_.on(events_.front(), std::chrono::steady_clock::now()))
                executor_(command);
        }
    } catch (...) {
        // With commands half carried out, jobs would wait for ever. A restart begins again from the store.
        log_line(LogLevel::error, Failure::current("scheduling").message);
        std::_Exit(EXIT_FAILURE);
    }
}

void SchedulerDriver::execute(const Warn& command) { host_.record(ClusterEvent::Kind::fault, command.message); }

void SchedulerDriver::execute(const Mark& command) {
    if (!command.task) return host_.mark(command.event, std::nullopt, command.details);
    host_.mark(command.event, command.task->job,
               fmt::format("partition={},attempt={}{}{}", command.task->partition, command.task->attempt,
                           command.details.empty() ? "" : ",", command.details));
}

}  // namespace millrace::coordinator
