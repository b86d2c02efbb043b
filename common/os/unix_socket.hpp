#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "common/os/descriptor.hpp"

/// Unix stream sockets, all non-blocking and close-on-exec. A name is a path, or starts with '@' for the abstract
/// namespace, where a socket vanishes with its holder but has no permissions.
namespace millrace {

inline constexpr std::size_t max_socket_name_bytes = 107;

/// The kernel's limit on the descriptors that one write can carry.
inline constexpr std::size_t max_descriptors_per_write = 253;

Descriptor listen_on(const std::string& name);

/// Empty if nothing listens there.
Descriptor connect_to(const std::string& name);

/// Empty if no connection is waiting.
Descriptor accept_from(const Descriptor& listener);

struct Peer {
    pid_t pid = 0;
    uid_t uid = 0;
};

/// The process that connected or, seen from a client, the one that began to listen.
Peer peer_of(const Descriptor& socket);

/// Whether `group` was the peer's primary group or a supplementary one, when the peer connected.
bool peer_in_group(const Descriptor& socket, gid_t group);

struct Transfer {
    /// 0 if the call would have had to wait.
    std::size_t bytes = 0;
    bool closed = false;
};

/// The descriptors go with the first byte.
Transfer send_some(const Descriptor& socket, std::span<const char> bytes, std::span<const int> descriptors = {});

/// Appends the descriptors that come with the bytes. Throws if the process can open no more.
Transfer receive_some(const Descriptor& socket, std::span<char> bytes, std::vector<Descriptor>& descriptors);

}  // namespace millrace
