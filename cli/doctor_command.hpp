#pragma once

#include "cli/programs.hpp"

namespace millrace::cli {

/// `millrace doctor`. Needs no cluster, and changes nothing. Returns 0 whatever it finds.
int run_doctor(const ClusterFlags& flags, bool json);

}  // namespace millrace::cli
