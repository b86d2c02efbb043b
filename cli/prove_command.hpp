#pragma once

#include "cli/programs.hpp"
#include "cli/proof_outputs.hpp"
#include "client/client.hpp"
#include "common/formats/key_header.hpp"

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

/// Proves one job on a cluster of its own, and commits the outputs. `header` is the key's.
void prove_privately(const client::CircuitInputs& circuit, const KeyHeader& header,
                     const std::vector<client::Input>& inputs, const Config& config, const ClusterFlags& flags,
                     ProofOutputs& outputs);

}  // namespace millrace::cli
