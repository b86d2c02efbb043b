#pragma once

#include "common/protocol/launch.hpp"

namespace millrace::synth_worker {

/// Serves the coordinator, one order at a time and on all threads, until it is gone. Returns the exit status.
int run_worker(const protocol::Launch& launch);

}  // namespace millrace::synth_worker
