#pragma once

#include <sys/types.h>

#include "common/protocol/client_messages.hpp"

namespace millrace::coordinator {

/// Throws unless a connection that greeted so may make the request. What is not listed is refused.
void check_gateway_may(const protocol::AsGateway& gateway, const protocol::Request& request);

/// Loading one of Filecoin's keys does no more than a job for it would, so the gateway may ask that for any user.
void check_gateway_may_preload(const protocol::CircuitStatus& circuit);

/// An eviction delays other users' jobs, so the gateway may ask for one only on behalf of an account that could run
/// `circuit evict` itself, and only of Filecoin's keys.
void check_gateway_may_evict(protocol::UserId user, std::optional<gid_t> admin_group,
                             const protocol::CircuitStatus& circuit);

}  // namespace millrace::coordinator
