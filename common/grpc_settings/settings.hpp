#pragma once

#include <netinet/in.h>

#include <vector>

#include "common/config/config.hpp"
#include "common/http_settings/listen_address.hpp"

namespace millrace::rpc {

/// A range of addresses. One of IPv4 is kept in its IPv6 form, which is how a socket for both reports its peer.
struct Network {
    in6_addr first{};
    unsigned prefix_bits = 0;

    /// An address, or ADDRESS/BITS. Anything else is a `Fault::input`.
    static Network parse(const std::string& text);
    [[nodiscard]] bool contains(const in6_addr& address) const;
};

in6_addr as_ipv6(in_addr address);

/// What the gRPC server takes from a configuration.
struct Settings {
    /// Empty for TCP.
    std::string socket_path;
    http::ListenAddress port;
    std::vector<Network> allowed;
};

/// Throws `Fault::input` for a bad address, or for TCP with no list of who may call.
Settings load_settings(const Config& config);

}  // namespace millrace::rpc
