#pragma once

#include "common/os/unix_socket.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "coordinator/event_loop.hpp"
#include "coordinator/requests/outbox.hpp"

namespace millrace::coordinator {

/// A peer on the coordinator's Unix socket. It never makes the event loop wait.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    struct Handlers {
        /// An exception that it throws goes to the peer as a `Failure`, and ends the connection.
        std::function<void(protocol::Frame)> on_frame;
        /// Called once, when the connection ends for any reason.
        std::function<void()> on_close;
    };

    Connection(EventLoop& loop, Descriptor socket, std::shared_ptr<Spool> spool);

    [[nodiscard]] const Peer& peer() const { return peer_; }

    [[nodiscard]] const Descriptor& socket() const { return channel_.socket(); }

    /// Set if the peer is the gateway.
    std::optional<protocol::AsGateway> gateway;
    bool has_made_request = false;
    /// Its peer cannot simply connect again: it is a worker, a producer, or the gateway acting for a user.
    bool must_stay = false;
    /// True from a request until its answer, unless the request only awaits a job.
    bool is_busy = false;

    /// Starts reading. A handler may call it again, to hand the connection over.
    void serve(Handlers handlers);
    /// Handles the frames that have already arrived, without waiting for the event loop to say so.
    void read_now();

    void send(std::string_view bytes, std::vector<protocol::SharedDescriptor> descriptors = {});
    void reply(const protocol::Reply& reply, std::vector<protocol::SharedDescriptor> descriptors = {});

    void close();
    [[nodiscard]] bool is_closed() const { return closed_; }
    /// Frees a scarce descriptor: closes once the client is idle or awaits a job, since it will then reconnect.
    void close_once_waiting();

private:
    void await_input();
    void flush();
    void drop(const Error& why);

    protocol::Channel channel_;
    Outbox outbox_;
    Peer peer_;
    EventLoop& loop_;
    EventLoop::Watch watch_;
    Handlers handlers_;
    bool reading_ = false, flushing_ = false, closed_ = false;
};

}  // namespace millrace::coordinator
