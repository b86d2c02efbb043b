#pragma once

#include "cli/programs.hpp"

namespace millrace::cli {

/// `millrace serve`: this process becomes one of those that `up` would start. `role` is "coordinator", "gateway",
/// "synth" or "gpu", and instances count from 0. A worker first waits for its coordinator. Returns only if the plan has
/// no such instance.
int run_serve(const std::string& role, unsigned instance, const ClusterFlags& flags);

}  // namespace millrace::cli
