#pragma once

#include <sys/types.h>

#include <optional>

namespace millrace {

/// The user who owns the other end of a TCP connection within this host, as the kernel has it. Empty if that end has
/// been closed, or is not on this host.
std::optional<uid_t> loopback_peer(int socket);

}  // namespace millrace
