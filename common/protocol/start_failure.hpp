#pragma once

#include <functional>

#include "common/os/descriptor.hpp"

namespace millrace::protocol {

/// The socket for requests outlives the coordinator, so clients queue on it while none runs. If `start` throws, this
/// first gives them the cause. `listener` may be empty.
void telling_clients_of_failure(const Descriptor& listener, const std::function<void()>& start);

}  // namespace millrace::protocol
