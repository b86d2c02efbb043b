#pragma once

#include <functional>

#include "common/os/descriptor.hpp"

namespace millrace::protocol {

/// Runs `start`. If it throws, first tells the cause to the clients queued on `listener`, a socket that outlives the
/// coordinator. `listener` may be empty.
void telling_clients_of_failure(const Descriptor& listener, const std::function<void()>& start);

}  // namespace millrace::protocol
