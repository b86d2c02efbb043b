#pragma once

#include "cli/programs.hpp"
#include "client/client.hpp"

namespace millrace::cli {

struct WitnessOptions {
    std::string wasm, input, output;
    std::optional<std::string> symbols;
};

/// `millrace witness`. Returns the exit status, or throws.
int run_witness(const WitnessOptions& options, const ClusterFlags& flags);

/// Writes the .wtns into `output`. What the circuit logs, and any error, goes to standard error.
void calculate_witness(const client::Input& module, const client::Input& input,
                       const std::optional<client::Input>& symbols, const Descriptor& output, const Config& config);

}  // namespace millrace::cli
