#pragma once

#include "common/timeline/log.hpp"

namespace millrace::timeline {

/// Splits `log` into runs at the restarts, giving it the form that `Log` describes. On entry, events are in the text's
/// order and on their own clocks, and each task's job is a `Word`.
void separate_runs(Log& log);

}  // namespace millrace::timeline
