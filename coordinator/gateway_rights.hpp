#pragma once

#include "common/protocol/client_messages.hpp"

namespace millrace::coordinator {

/// Throws unless a connection that greeted so may make the request. What is not listed is refused.
void check_gateway_may(const protocol::AsGateway& gateway, const protocol::Request& request);

}  // namespace millrace::coordinator
