#pragma once

#include "common/grpc_settings/settings.hpp"
#include "common/protocol/types.hpp"

namespace millrace::rpc {

/// All TCP callers count as this one user, so that a request repeated from another host finds its job.
inline constexpr protocol::UserId tcp_user = protocol::token_user | 1;

/// The socket of `grpc_listen`, and the rule for who may use it.
class Listener {
public:
    /// Throws if the settings are bad, or the address cannot be bound.
    explicit Listener(const Config& config);

    [[nodiscard]] const Descriptor& socket() const { return socket_; }
    /// Returns the user behind an accepted connection. Throws, saying what to do, if that user may not call.
    [[nodiscard]] protocol::UserId admit(const Descriptor& connection) const;

private:
    void listen_on_path();

    Settings settings_;
    std::vector<gid_t> groups_;
    Descriptor socket_;
};

}  // namespace millrace::rpc
