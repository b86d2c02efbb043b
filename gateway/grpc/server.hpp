#pragma once

#include "gateway/grpc/listener.hpp"
#include "gateway/grpc/user_server.hpp"

namespace millrace::rpc {

/// Serves cuzk's gRPC service on threads of its own. It accepts each connection itself, to learn whose it is.
class Server {
public:
    /// Throws if the settings are bad, or the address cannot be bound. `cluster` and `monitor` must outlive this.
    Server(const Config& config, const protocol::Address& cluster, const gateway::Monitor& monitor);

private:
    void accept_until(const std::stop_token& stop);

    const protocol::Address& cluster_;
    const gateway::Monitor& monitor_;
    const Listener listener_;
    /// Only the acceptor's thread touches it.
    std::map<protocol::UserId, UserServer> users_;
    std::jthread acceptor_;
};

}  // namespace millrace::rpc
