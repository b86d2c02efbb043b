#pragma once

#include "coordinator/circuits/circuit_requests.hpp"
#include "coordinator/jobs/admission.hpp"
#include "coordinator/jobs/local_queue.hpp"
#include "coordinator/jobs/samples.hpp"
#include "coordinator/requests/administration.hpp"
#include "coordinator/requests/listener.hpp"

namespace millrace::coordinator {

/// Wires the coordinator's parts together. A request goes to the part that has a `serve` for it, and a command of the
/// scheduler's to every part that has an `execute` for it.
///
/// A submitted job comes through `Listener` to `Admission`, which adds it to `LocalQueue` or to the farm's queue.
/// `JobRunner` gives it to the scheduler, `OrderSender` and `Workers` carry the orders and reports, and the queue
/// stores the ending. `JobService` then answers those who wait.
class Coordinator {
public:
    /// Restores the stored circuits and jobs, and takes over the listening sockets that the process inherited.
    Coordinator(EventLoop& loop, const protocol::Launch& launch);

    /// Starts no more partitions, and ends the process once those in flight are stored.
    void stop();
    /// If the configuration is bad, this only logs why.
    void reload();

private:
    void serve(const protocol::Request& request, const Call& call);
    void execute(const scheduler::Command& command);
    void restore();
    void record_start();
    void tick();
    void exit_when_quiet(scheduler::Instant deadline);

    Host host_;
    SchedulerDriver driver_{host_, [this](const scheduler::Command& command) { execute(command); }};
    Rights rights_{host_.state ? host_.config.admin_group : ""};

    CircuitTable circuits_;
    JobTable jobs_{host_.epoch};
    JobRunner runner_{host_, driver_, circuits_, jobs_};
    Samples samples_{host_, jobs_, runner_};
    CircuitRegistry registry_{host_, driver_, circuits_, std::bind_front(&Samples::prove, &samples_)};
    KeyFinder key_finder_{host_, circuits_, registry_};
    CircuitRequests circuit_requests_{host_, driver_, rights_, circuits_, registry_, key_finder_};
    DeclaredCircuits declared_circuits_{host_, circuits_, registry_};

    Workers workers_{host_, driver_, circuits_, jobs_, Descriptor(protocol::orders_descriptor)};
    Producers producers_{host_, driver_, circuits_, registry_, jobs_, workers_.sender()};
    LocalQueue local_queue_{
        host_, driver_, circuits_,
        jobs_, runner_, [this](auto job, auto owner, const auto& ending) { local_jobs_.on_ended(job, owner, ending); }};
    JobService local_jobs_{local_queue_, [this] { return host_.result_lifetime_ms(); }};
    /// Null for a host on its own.
    std::unique_ptr<Farm> farm_ =
        host_.is_in_farm() ? std::make_unique<Farm>(host_, driver_, circuits_, jobs_, runner_) : nullptr;
    JobRouter router_{JobIds(host_.epoch), local_jobs_, farm_ ? &farm_->jobs() : nullptr};
    Admission admission_{host_, driver_, circuits_, registry_, router_, producers_, [this] {
                             return farm_ ? farm_->claimant().shared_partitions() : 0;
                         }};

    Reloader reloader_;
    Administration administration_;
    Listener listener_;
};

}  // namespace millrace::coordinator
