#pragma once

#include "common/protocol/launch.hpp"
#include "synth_worker/witness/witness_source.hpp"

namespace millrace::synth_worker {

inline witness::Limits witness_limits(const protocol::Launch& launch) {
    return {launch.witness_memory_bytes, std::chrono::seconds(launch.witness_timeout_s)};
}

/// The work of `millrace witness`. What the module prints and any error go to standard error. Returns the exit status.
int calculate_one_witness(const protocol::Launch& launch);

}  // namespace millrace::synth_worker
