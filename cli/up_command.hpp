#pragma once

#include "cli/programs.hpp"

namespace millrace::cli {

/// `millrace up`. Returns 0 once a signal has ended the cluster, or throws if it cannot start.
int run_up(const ClusterFlags& flags);

}  // namespace millrace::cli
