#pragma once

#include "coordinator/workers/derivations.hpp"
#include "coordinator/workers/order_sender.hpp"

namespace millrace::coordinator {

/// Turns what the worker processes do and report into the scheduler's events.
class Workers {
public:
    /// `listener` is the socket for orders and reports.
    Workers(Host& host, SchedulerDriver& driver, CircuitTable& circuits, JobTable& jobs, Descriptor listener);

    [[nodiscard]] OrderSender& sender() { return sender_; }
    [[nodiscard]] Derivations& derivations() { return derivations_; }
    [[nodiscard]] std::vector<protocol::WorkerStatus> statuses() const;

    void serve(const protocol::Enlist& request, const Call& call);
    void execute(const scheduler::KillWorker& command) { hub_.kill(command.worker); }
    /// Throws if no worker has that pid. Resuming also lifts its device's quarantine.
    void set_drained(pid_t pid, bool drained);
    /// Call about once a second. Kills workers that have hung.
    void tick();

private:
    void on_enlisted(protocol::WorkerId worker, protocol::Role role);
    void on_exited(protocol::WorkerId worker, pid_t pid);
    void on_report(protocol::WorkerId worker, protocol::Report report, std::vector<Descriptor> descriptors);

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    JobTable& jobs_;
    /// The roles of workers that have died, and that no other has replaced yet.
    std::multiset<protocol::Role> vacancies_;
    WorkerHub hub_;
    Derivations derivations_{host_, hub_, circuits_};
    OrderSender sender_{host_, driver_, hub_, circuits_, jobs_, derivations_};
};

}  // namespace millrace::coordinator
