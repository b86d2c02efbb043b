#pragma once

#include <memory>

#include "gateway/monitor/monitor.hpp"

namespace millrace::rpc {

/// The gRPC server for all the connections of one user. gRPC cannot tell a call whose connection it came on, so a
/// server for each user is what keeps their jobs apart. It also gives each user limits of its own.
class UserServer {
public:
    /// `cluster` and `monitor` must outlive it.
    UserServer(const protocol::Address& cluster, protocol::UserId user, const gateway::Monitor& monitor);
    ~UserServer();

    void serve(Descriptor connection);
    /// What the standard health service answers.
    void set_healthy(bool is_healthy);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace millrace::rpc
