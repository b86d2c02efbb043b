#pragma once

#include "common/protocol/launch.hpp"

namespace millrace::synth_worker {

/// The work of `millrace filecoin export`, `setup --filecoin` and `bench --filecoin --synthesis`. Returns 0, or throws.
int run_filecoin_task(const protocol::Launch& launch);

}  // namespace millrace::synth_worker
