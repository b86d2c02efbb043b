#pragma once

#include "client/library/deadline.hpp"
#include "client/library/hosted_cluster.hpp"

namespace millrace::library {

/// Where requests go. It never changes, and each call has a connection of its own.
struct Cluster {
    std::unique_ptr<HostedCluster> hosted;
    protocol::Address address;
    std::int64_t request_timeout_ms = MILLRACE_FOREVER;

    [[nodiscard]] Deadline request_deadline() const { return Deadline(request_timeout_ms); }
};

}  // namespace millrace::library

struct millrace_cluster {
    std::shared_ptr<const millrace::library::Cluster> cluster;
};

struct millrace_circuit {
    std::shared_ptr<const millrace::library::Cluster> cluster;
    /// A link to the coordinator that had the circuit. It tells a circuit lost in a restart from a removed one.
    millrace::library::Link origin;
    millrace::protocol::CircuitStatus status;
};
