#include "gateway/grpc/server.hpp"

#include <poll.h>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/unix_socket.hpp"

namespace millrace::rpc {

Server::Server(const Config& config, const protocol::Address& cluster, const gateway::Monitor& monitor)
    : cluster_(cluster),
      monitor_(monitor),
      listener_(config),
      acceptor_([this](const std::stop_token& stop) { accept_until(stop); }) {
    log_info("serving gRPC on {}", printable(config.grpc_listen));
}

void Server::accept_until(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds turn{250};
    constexpr std::chrono::seconds warning_interval{10};
    for (auto next_warning = std::chrono::steady_clock::now(); !stop.stop_requested();) {
        pollfd entry{listener_.socket().get(), POLLIN, 0};
        ::poll(&entry, 1, turn.count());
        for (auto& [user, server] : users_) server.set_healthy(monitor_.is_healthy());
        try {
            if (Descriptor connection = accept_from(listener_.socket())) {
                const protocol::UserId user = listener_.admit(connection);
                users_.try_emplace(user, cluster_, user, monitor_).first->second.serve(std::move(connection));
            }
        } catch (const Error& error) {
            // Anyone who can reach the port can be refused, and must not fill the log that way.
            if (const auto now = std::chrono::steady_clock::now(); now >= next_warning) {
                log_warning("gRPC: {}", error.what());
                next_warning = now + warning_interval;
            }
            if (error.fault() == Fault::shortage) std::this_thread::sleep_for(turn);
        }
    }
}

}  // namespace millrace::rpc
