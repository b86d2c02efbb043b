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
    std::optional<std::string> symbols, vkey;
    /// The running cluster's circuit to prove with. `key` and `wasm` may then be empty.
    std::optional<std::string> circuit;
};

/// `millrace prove` and `millrace fullprove`. Returns 0, or throws.
int run_prove(const ProveOptions& options, const ClusterFlags& flags);

/// Proves one job on a cluster of its own. `header` is the key's.
protocol::JobResult prove_privately(const client::CircuitInputs& circuit, const KeyHeader& header,
                                    const std::vector<client::Input>& inputs, const Config& config);

}  // namespace millrace::cli
