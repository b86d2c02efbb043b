#pragma once

#include <set>

#include "coordinator/circuits/circuit_table.hpp"
#include "coordinator/jobs/job_table.hpp"
#include "coordinator/scheduler_driver.hpp"
#include "coordinator/workers/derivations.hpp"
#include "coordinator/workers/worker_hub.hpp"

namespace millrace::coordinator {

/// Delivers the scheduler's orders, each with or after the files that it needs. A worker gets a circuit's files or a
/// segment once, and keeps them until told to drop them. The memfds of segments and of keys' copies live here.
class OrderSender {
public:
    OrderSender(Host& host, SchedulerDriver& driver, WorkerHub& hub, CircuitTable& circuits, JobTable& jobs,
                Derivations& derivations)
        : host_(host), driver_(driver), hub_(hub), circuits_(circuits), jobs_(jobs), derivations_(derivations) {}

    void execute(const scheduler::SendOrder& command);
    void execute(const scheduler::DestroySegments& command);
    void execute(const scheduler::DestroyCopy& command) { copies_.erase(command.copy); }
    void execute(const scheduler::CircuitEvicted& command) { drop_circuit(command.circuit); }
    void execute(const scheduler::CircuitDropped& command) { drop_circuit(command.circuit); }

    /// Opens a lease's segments, creating the new ones. Throws if that fails.
    std::vector<protocol::SharedDescriptor> open_segments(const protocol::Lease& lease);

    void forget_worker(protocol::WorkerId worker) { given_.erase(worker); }

private:
    struct Given {
        std::set<protocol::CircuitId> circuits, matrices;
        std::set<protocol::SegmentId> segments;
    };

    /// If the order cannot be carried out, returns the report that the worker would have made instead.
    std::optional<protocol::Report> deliver(protocol::WorkerId worker, const protocol::Order& order);
    void drop_circuit(protocol::CircuitId circuit);
    void give_circuit(protocol::WorkerId worker, protocol::CircuitId id);
    void give_key(protocol::WorkerId worker, protocol::CircuitId id);
    std::optional<protocol::Report> give_preparation(protocol::WorkerId worker, const protocol::BuildMatrices& order);
    void give_matrices(protocol::WorkerId worker, protocol::CircuitId id);
    std::optional<protocol::Report> give_copy(protocol::WorkerId worker, const protocol::OpenCopy& order);

    void give_segments(protocol::WorkerId worker, const std::vector<protocol::SegmentId>& segments);
    std::optional<protocol::Report> give_input(protocol::WorkerId worker, const protocol::Order& order,
                                               const protocol::TaskId& task,
                                               std::span<const protocol::JobId> followers = {});

    Host& host_;
    SchedulerDriver& driver_;
    WorkerHub& hub_;
    CircuitTable& circuits_;
    JobTable& jobs_;
    Derivations& derivations_;

    std::map<protocol::SegmentId, protocol::SharedDescriptor> segments_;
    std::map<protocol::CopyId, protocol::SharedDescriptor> copies_;
    std::map<protocol::WorkerId, Given> given_;
};

}  // namespace millrace::coordinator
