#pragma once

#include "cli/programs.hpp"

namespace millrace::cli {

struct WitnessOptions {
    std::string wasm, input, output;
};

/// `millrace witness`. Returns the exit status, or throws.
int run_witness(const WitnessOptions& options, const ClusterFlags& flags);

}  // namespace millrace::cli
