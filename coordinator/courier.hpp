#pragma once

#include <set>

#include "coordinator/circuit_table.hpp"
#include "coordinator/job_table.hpp"
#include "coordinator/state_folder.hpp"
#include "coordinator/worker_hub.hpp"

namespace millrace::coordinator {

/// Delivers the scheduler's orders, each with or after the files that it needs. A worker gets a circuit's files or a
/// segment once, and keeps them until told to drop them. The memfds of segments and of keys' copies live here.
class Courier {
public:
    /// A private cluster has no `state`.
    Courier(WorkerHub& hub, CircuitTable& circuits, JobTable& jobs, const scheduler::Settings& settings,
            const StateFolder* state)
        : hub_(hub), circuits_(circuits), jobs_(jobs), settings_(settings), state_(state) {}

    /// If the order cannot be carried out, returns the report that the worker would have made instead.
    std::optional<protocol::Report> deliver(protocol::WorkerId worker, const protocol::Order& order);

    /// The segments of a lease, of which the new ones are created. Throws if they cannot be.
    std::vector<protocol::SharedDescriptor> open_segments(const protocol::Lease& lease);

    /// Throws if it is gone.
    [[nodiscard]] protocol::SharedDescriptor open_input(const JobRecord& job, std::uint32_t partition) const;

    void destroy_segments(const std::vector<protocol::SegmentId>& segments);
    void destroy_copy(const protocol::CopyId& copy) { copies_.erase(copy); }
    void drop_circuit(protocol::CircuitId circuit);
    void forget_worker(protocol::WorkerId worker) { given_.erase(worker); }

private:
    struct Given {
        std::set<protocol::CircuitId> circuits, matrices;
        std::set<protocol::SegmentId> segments;
    };

    void give_circuit(protocol::WorkerId worker, protocol::CircuitId id);
    void give_key(protocol::WorkerId worker, protocol::CircuitId id);
    std::optional<protocol::Report> give_preparation(protocol::WorkerId worker, const protocol::BuildMatrices& order);
    void give_matrices(protocol::WorkerId worker, protocol::CircuitId id);
    std::optional<protocol::Report> give_copy(protocol::WorkerId worker, const protocol::OpenCopy& order);

    void give_segments(protocol::WorkerId worker, const std::vector<protocol::SegmentId>& segments);
    std::optional<protocol::Report> give_input(protocol::WorkerId worker, const protocol::Order& order,
                                               const protocol::TaskId& task,
                                               std::span<const protocol::JobId> riders = {});

    WorkerHub& hub_;
    CircuitTable& circuits_;
    JobTable& jobs_;
    const scheduler::Settings& settings_;
    const StateFolder* state_;
    std::map<protocol::SegmentId, protocol::SharedDescriptor> segments_;
    std::map<protocol::CopyId, protocol::SharedDescriptor> copies_;
    std::map<protocol::WorkerId, Given> given_;
};

}  // namespace millrace::coordinator
