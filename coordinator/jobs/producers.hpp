#pragma once

#include "coordinator/circuits/circuit_registry.hpp"
#include "coordinator/jobs/job_table.hpp"
#include "coordinator/workers/order_sender.hpp"
namespace millrace::coordinator {

/// The clients that write segments themselves, and their leases: at most one for each connection.
class Producers {
public:
    Producers(Host& host, SchedulerDriver& driver, CircuitTable& circuits, CircuitRegistry& registry, JobTable& jobs,
              OrderSender& sender)
        : host_(host), driver_(driver), circuits_(circuits), registry_(registry), jobs_(jobs), sender_(sender) {}

    /// The job fails if this client leaves while the job still needs it, or has left already.
    void begin(Connection* connection, protocol::JobId job);
    void serve(const protocol::AskLease& request, const Call& call);
    /// A bad partition fails its job.
    void serve(const protocol::Commit& request, const Call& call);
    void execute(const scheduler::GrantLease& command);
    /// Answers those who still wait for a lease of a job that has failed.
    void execute(const scheduler::JobEnded& command);

    /// Closes the connections of producers whose process has ended.
    void drop_dead();
    /// Called for every client, whether or not it is a producer.
    void on_client_left(Connection* connection);

private:
    struct Producer {
        std::set<protocol::JobId> jobs;
        std::optional<protocol::TaskId> lease;
        /// 0 until the lease is granted.
        std::uint64_t segments = 0;
        /// Detects the producer's death, since a child that it forked may keep the connection open.
        Descriptor pidfd;
    };

    void answer_unless_failed(protocol::JobId id, const Call& call, const protocol::Reply& reply);
    Producer& producer_on(Connection& connection);
    void take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files);

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    CircuitRegistry& registry_;
    JobTable& jobs_;
    OrderSender& sender_;
    std::map<Connection*, Producer> producers_;
};

}  // namespace millrace::coordinator
