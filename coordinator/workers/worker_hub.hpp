#pragma once

#include <deque>
#include <map>

#include "common/protocol/worker_messages.hpp"
#include "coordinator/requests/connection.hpp"
#include "coordinator/workers/router.hpp"

namespace millrace::coordinator {

/// The worker processes: who they are, messages to and from them, and when they have exited.
class WorkerHub {
public:
    /// None of these is called from within `send`.
    struct Handlers {
        std::function<void(protocol::WorkerId, protocol::Role)> on_enlisted;
        std::function<void(protocol::WorkerId, protocol::Report, std::vector<Descriptor>)> on_report;
        std::function<void(protocol::WorkerId, pid_t)> on_exited;
    };

    WorkerHub(EventLoop& loop, Descriptor listener, protocol::Epoch epoch, std::uint64_t segment_bytes,
              Handlers handlers);

    /// Takes over a connection that has asked to be a worker. Throws unless the peer runs as this process's user.
    void enlist(const std::shared_ptr<Connection>& connection, protocol::Role role, Descriptor heartbeat);

    /// A worker that cannot be reached is ended, so every order either arrives or is followed by `on_exited`.
    void send(protocol::WorkerId id, protocol::Order order, std::vector<protocol::SharedDescriptor> descriptors = {});

    [[nodiscard]] std::map<protocol::WorkerId, pid_t> pids() const;

    /// `on_exited` follows.
    void kill(protocol::WorkerId id) { sessions_.at(id).connection->close(); }

    /// Called once a second. Gives the workers whose heartbeat has been silent for more than `limit` calls in a row.
    std::map<protocol::WorkerId, pid_t> count_silent_seconds(unsigned limit);

private:
    struct Session {
        protocol::Role role = protocol::Role::synth;
        std::string token;
        std::shared_ptr<Connection> connection;
        Descriptor pidfd, heartbeat;
        unsigned silent_seconds = 0;
        std::optional<EventLoop::Watch> exit_watch;
        /// Batches of descriptors that came ahead of their reports.
        std::deque<protocol::Frame> early_frames;
    };

    void receive(const std::string& token, std::string_view bytes);
    void await_exit(protocol::WorkerId id);
    void on_disconnected(protocol::WorkerId id);
    void on_exited(protocol::WorkerId id);

    EventLoop& loop_;
    protocol::Epoch epoch_;
    std::uint64_t segment_bytes_;
    Handlers handlers_;
    std::map<protocol::WorkerId, Session> sessions_;
    std::map<std::string, protocol::WorkerId> ids_by_token_;
    protocol::WorkerId next_id_ = 1;
    Router router_;
};

}  // namespace millrace::coordinator
