#include "gateway/grpc/listener.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/os/accounts.hpp"
#include "common/os/unix_socket.hpp"

namespace millrace::rpc {
namespace {

in6_addr address_of_peer(const Descriptor& connection) {
    union {
        sockaddr any;
        sockaddr_in v4;
        sockaddr_in6 v6;
    } peer{};
    socklen_t size = sizeof(peer);
    if (::getpeername(connection.get(), &peer.any, &size) != 0) fail_with_errno(Fault::system, "identify", "a caller");
    return peer.any.sa_family == AF_INET ? as_ipv6(peer.v4.sin_addr) : peer.v6.sin6_addr;
}

std::string text_of(const in6_addr& address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&address);
    return ::inet_ntop(is_v4 ? AF_INET : AF_INET6, &address.s6_addr[is_v4 ? 12 : 0], text.data(), text.size());
}

}  // namespace

Listener::Listener(const Config& config) : settings_(load_settings(config)) {
    for (const std::string& name : {config.client_group, config.admin_group}) {
        if (!name.empty()) groups_.push_back(group_named(name));
    }
    if (settings_.socket_path.empty()) {
        socket_ = http::listen_on_port(settings_.port, "grpc_listen");
    } else {
        listen_on_path();
    }
}

void Listener::listen_on_path() {
    const std::string& path = settings_.socket_path;
    std::error_code absent;
    if (std::filesystem::is_socket(std::filesystem::symlink_status(path, absent))) {
        if (connect_to(path))
            fail(Fault::job, "another program listens on {}. Stop it, or change grpc_listen", printable(path));
        ::unlink(path.c_str());
    }
    try {
        socket_ = listen_on(path);
    } catch (const Error& error) {
        fail(Fault::input, "{}. grpc_listen needs a free name in a folder that the cluster's user may write",
             error.what());
    }
    share_with_groups(path, R_OK | W_OK, groups_.empty() ? 0 : R_OK | W_OK, groups_);
}

protocol::UserId Listener::admit(const Descriptor& connection) const {
    if (settings_.socket_path.empty()) {
        const in6_addr peer = address_of_peer(connection);
        const auto has_peer = [&](const Network& network) { return network.contains(peer); };
        if (std::any_of(settings_.allowed.begin(), settings_.allowed.end(), has_peer)) return tcp_user;
        fail(Fault::job, "refused a connection from {}, which is not in grpc_allow", text_of(peer));
    }
    // The file's permissions say the same, but only from a moment after it is made.
    const uid_t user = peer_of(connection).uid;
    const auto has_peer = [&](gid_t group) { return peer_in_group(connection, group); };
    if (user == 0 || user == ::geteuid() || std::any_of(groups_.begin(), groups_.end(), has_peer)) return user;
    fail(Fault::job, "refused a connection from user {}, who is not in client_group", user);
}

}  // namespace millrace::rpc
