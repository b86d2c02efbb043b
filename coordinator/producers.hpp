#pragma once

#include "coordinator/courier.hpp"

namespace millrace::coordinator {

/// The clients that write segments themselves, and their leases: at most one for each connection.
class Producers {
public:
    /// What it sees of its coordinator, which outlives it.
    struct Home {
        CircuitTable& circuits;
        JobTable& jobs;
        Courier& courier;
        const scheduler::Settings& settings;
        protocol::Epoch epoch;
        std::function<void(scheduler::Event)> feed;
        /// Loads a circuit afresh, without its densities.
        std::function<void(CircuitRecord&)> renew_circuit;
    };

    explicit Producers(Home home) : home_(std::move(home)) {}

    /// The job fails if this client leaves before every partition is committed.
    void begin(Connection& connection, protocol::JobId job);
    /// Unless it throws, `grant` or `refuse_leases` answers the client.
    void ask_lease(Connection& connection, const protocol::AskLease& request, JobRecord& job);
    void grant(const protocol::Lease& lease);
    /// Answers those who still wait for a lease of a job that has failed.
    void refuse_leases(protocol::JobId job, const protocol::Failure& failure);
    /// Hands the client's lease to the scheduler, and gives its job. A bad partition fails that job.
    protocol::JobId commit(Connection& connection, const protocol::Commit& request, std::vector<Descriptor>& files);

    /// Closes the connections of those whose process has ended.
    void drop_dead();
    /// Of any client, a producer or not.
    void on_client_left(Connection* connection);

private:
    struct Producer {
        /// Those that it began.
        std::set<protocol::JobId> jobs;
        std::optional<protocol::TaskId> lease;
        /// 0 until the lease is granted.
        std::uint64_t segments = 0;
        /// A child that it forked may keep the connection open after it has died.
        Descriptor pidfd;
    };

    Producer& producer_on(Connection& connection);
    void take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files) const;

    Home home_;
    std::map<Connection*, Producer> producers_;
};

}  // namespace millrace::coordinator
