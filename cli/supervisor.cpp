#include "cli/supervisor.hpp"

#include <poll.h>

#include <algorithm>

namespace millrace::cli {
namespace {

using namespace std::chrono_literals;
using Clock = Supervisor::Clock;

constexpr auto young = 10s;

/// No delay for the first two deaths in a row, which outside kills may cause; then 50 ms, doubling up to 3.2 s.
Clock::duration back_off(unsigned early_deaths) {
    return early_deaths <= 2 ? 0ms : 50ms * (1 << std::min(early_deaths - 3, 6U));
}

void poll_until(std::span<pollfd> entries, std::optional<Clock::time_point> deadline) {
    const auto left = std::max(deadline.value_or(Clock::time_point{}) - Clock::now(), Clock::duration::zero());
    const timespec timeout{left / 1s, (left % 1s) / 1ns};
    if (::ppoll(entries.data(), entries.size(), deadline ? &timeout : nullptr, nullptr) < 0 && errno != EINTR) {
        fail_with_errno(Fault::system, "wait for", "the cluster");
    }
}

}  // namespace

Supervisor::ChildId Supervisor::start(ChildProcess::Command command) {
    Child& child = children_.emplace_back();
    child.command = std::move(command);
    child.start_time = Clock::now();
    child.process.emplace(child.command);
    return children_.size() - 1;
}

void Supervisor::signal(ChildId id, int number) {
    if (const Child& child = child_at(id); child.process) child.process->signal(number);
}

void Supervisor::retire(ChildId id, Clock::time_point deadline) {
    Child& child = child_at(id);
    if (!child.process) return;
    child.retiring = true;
    child.process->signal(SIGTERM);
    child.process->signal(SIGCONT);
    wait({}, deadline);
}

std::optional<std::size_t> Supervisor::wait(std::span<const int> descriptors,
                                            std::optional<Clock::time_point> deadline) {
    if (may_have_dead_ && bury_the_dead()) return std::nullopt;
    for (;;) {
        std::vector<pollfd> entries{{signals_.descriptor(), POLLIN, 0}};
        for (const int descriptor : descriptors) entries.push_back({descriptor, POLLIN, 0});
        const auto next_restart = restart_due_children();
        poll_until(entries, next_restart && (!deadline || *next_restart < *deadline) ? next_restart : deadline);

        if (entries.front().revents != 0) {
            may_have_dead_ = true;
            if (const auto number = signals_.take_signals()) throw Interrupted{*number};
            if (bury_the_dead()) return std::nullopt;
        }
        for (std::size_t index = 0; index < descriptors.size(); ++index) {
            if (entries[index + 1].revents != 0) return index;
        }
        if (deadline && Clock::now() >= *deadline) return std::nullopt;
    }
}

bool Supervisor::bury_the_dead() {
    for (Child& child : children_) {
        const auto status = child.process ? child.process->try_wait() : std::nullopt;
        if (status && child.retiring) return true;
        if (status) bury(child, *status);
    }
    may_have_dead_ = false;
    return false;
}

void Supervisor::bury(Child& child, ExitStatus status) {
    const Clock::time_point now = Clock::now();
    child.process.reset();
    child.early_deaths = now - child.start_time < young ? child.early_deaths + 1 : 0;
    child.start_time = now + back_off(child.early_deaths);
    on_death_({child.command.program.filename(), status, child.early_deaths});
}

std::optional<Clock::time_point> Supervisor::restart_due_children() {
    std::optional<Clock::time_point> next;
    for (Child& child : children_) {
        if (!child.process && child.start_time <= Clock::now()) {
            child.start_time = Clock::now();
            try {
                child.process.emplace(child.command);
            } catch (const Error&) {  // An upgrade may have taken the file away for a moment.
                bury(child, {.code = ChildProcess::cannot_run});
            }
        }
        if (!child.process) next = std::min(next.value_or(child.start_time), child.start_time);
    }
    return next;
}

void Supervisor::kill_all(std::optional<ChildId> spared) {
    for (ChildId id = 0; id < children_.size(); ++id) {
        if (id != spared) signal(id, SIGKILL);
    }
}

void Supervisor::reap_all(Clock::time_point deadline) {
    for (;;) {
        signals_.take_signals();
        children_.remove_if([](Child& child) { return !child.process || child.process->try_wait(); });
        if (children_.empty() || Clock::now() >= deadline) return;
        pollfd entry{signals_.descriptor(), POLLIN, 0};
        poll_until({&entry, 1}, deadline);
    }
}

}  // namespace millrace::cli
