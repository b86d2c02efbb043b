#pragma once

#include "common/protocol/launch.hpp"

namespace millrace::synth_worker {

/// Serves the coordinator, one order at a time, until it is gone or lets this process go.
/// Returns the exit status.
int run_worker(const protocol::Launch& launch);

}  // namespace millrace::synth_worker
