#pragma once

#include "common/protocol/launch.hpp"

namespace millrace::synth_worker {

/// The process that holds a synthesis process's witness sources. It starts afresh from the program's file, so it has no
/// segment, no connection to the coordinator and no user's data. Each calculation runs in a new child of it, and when
/// that ends, or the synthesis process does, so does everything that it has started.
int run_witness_process(const protocol::Launch& launch);

}  // namespace millrace::synth_worker
