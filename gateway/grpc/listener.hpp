#pragma once

#include "common/grpc_settings/settings.hpp"
#include "common/protocol/types.hpp"

namespace millrace::rpc {

/// All who call over TCP are this one user, so that a request which another host repeats finds its job.
inline constexpr protocol::UserId tcp_user = protocol::token_user | 1;

/// The socket of `grpc_listen`, and the rule for who may use it.
class Listener {
public:
    /// Throws if the settings are bad, or the address cannot be had.
    explicit Listener(const Config& config);

    [[nodiscard]] const Descriptor& socket() const { return socket_; }
    /// Whose an accepted connection is. Throws, saying what to do, if it may not call.
    [[nodiscard]] protocol::UserId admit(const Descriptor& connection) const;

private:
    void listen_on_path();

    Settings settings_;
    std::vector<gid_t> groups_;
    Descriptor socket_;
};

}  // namespace millrace::rpc
