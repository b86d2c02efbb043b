#pragma once

#include <set>
#include "coordinator/host.hpp"
#include "coordinator/requests/rights.hpp"

namespace millrace::coordinator {

/// Accepts clients' connections, and passes on each request that its sender may make.
class Listener {
public:
    struct Handlers {
        /// An exception that it throws becomes the request's answer.
        std::function<void(const protocol::Request&, const Call&)> on_request;
        /// The connection has closed, or has become a worker's.
        std::function<void(Connection*)> on_left;
    };

    Listener(Host& host, const Rights& rights, Descriptor socket, Handlers handlers)
        : host_(host),
          rights_(rights),
          handlers_(std::move(handlers)),
          socket_(std::move(socket)),
          watch_(host.loop, socket_.get()) {}

    /// Nothing is accepted until this is first called.
    void accept_connections();

private:
    [[nodiscard]] bool is_crowded_by_clients() const;
    void on_frame(const std::shared_ptr<Connection>& connection, protocol::Frame frame);
    void forget(const std::shared_ptr<Connection>& connection);

    Host& host_;
    const Rights& rights_;
    Handlers handlers_;
    std::shared_ptr<Spool> spool_ = std::make_shared<Spool>(host_.state ? &host_.state->root : nullptr);
    Descriptor socket_;
    EventLoop::Watch watch_;
    std::set<std::shared_ptr<Connection>> clients_;
};

}  // namespace millrace::coordinator
