#pragma once

#include "cli/programs.hpp"
#include "cli/proof_outputs.hpp"

namespace millrace::cli {

struct ProveOptions {
    std::string key, witness;
    std::optional<std::string> r1cs;
    /// With a module, `witness` is an input.json.
    std::optional<std::string> wasm;
    OutputPaths outputs;
};

/// `millrace prove` and `millrace fullprove`. Returns 0, or throws.
int run_prove(const ProveOptions& options, const ClusterFlags& flags);

}  // namespace millrace::cli
