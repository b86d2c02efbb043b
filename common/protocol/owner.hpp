#pragma once

#include <cstdint>

#include "common/protocol/types.hpp"

namespace millrace::protocol {

/// Whose fault a failure is. The owner alone decides what becomes of an accepted job.
enum class Owner : std::uint8_t {
    /// The input is wrong, or the job was cancelled. The job fails, and nothing else changes.
    job,
    /// A temporary shortage. The job waits, and is tried again.
    moment,
    /// Another host takes the job. If there is no other host, the job fails.
    host,
    /// The partition moves, and the fault counts against the device.
    device,
};

Owner owner_of(const Failure& failure);

/// Blames the failure on this host, unless it already has a reason.
Failure on_this_host(Failure failure);

/// Why a job failed, for the log and for anyone but its user. A complaint about an input may quote it, so it is left
/// out.
std::string public_cause(const Failure& failure);

/// Adds what it means that a witness source computed the witness that `failure` complains of.
Failure as_unfit_source(const Failure& failure, const std::string& source_name);

}  // namespace millrace::protocol
