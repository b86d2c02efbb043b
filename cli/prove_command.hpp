#pragma once

#include "cli/programs.hpp"
#include "cli/proof_outputs.hpp"

namespace millrace::cli {

struct ProveOptions {
    std::string key, witness;
    std::optional<std::string> r1cs;
    OutputPaths outputs;
};

/// `millrace prove`. Returns 0, or throws.
int run_prove(const ProveOptions& options, const ClusterFlags& flags);

}  // namespace millrace::cli
