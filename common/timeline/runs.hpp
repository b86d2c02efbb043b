#pragma once

#include "common/timeline/log.hpp"

namespace millrace::timeline {

/// Finds the restarts, and gives `log` the form that `Log` describes. It comes with events in the text's order and on
/// their own clocks, and with each task's job as a word.
void separate_runs(Log& log);

}  // namespace millrace::timeline
