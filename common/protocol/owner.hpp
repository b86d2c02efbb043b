#pragma once

#include <cstdint>

#include "common/protocol/types.hpp"

namespace millrace::protocol {

/// Whose fault a failure is. The owner alone decides what becomes of an accepted job.
enum class Owner : std::uint8_t {
    /// Its input is wrong, or it was cancelled. It fails, and nothing else changes.
    job,
    /// Something is short for now. The job waits, and is tried again.
    moment,
    /// Another host takes the job. If there is none, it fails.
    host,
    /// The partition moves, and the fault counts against the device.
    device,
};

Owner owner_of(const Failure& failure);

/// The same failure, as the host's, unless it already has a reason.
Failure on_this_host(Failure failure);

}  // namespace millrace::protocol
