#pragma once

#include <vector>
#include "cli/programs.hpp"
#include "cli/proof_outputs.hpp"

/// The commands under `millrace filecoin`, which need no running cluster. Each returns 0, or throws.
namespace millrace::cli {

struct FilecoinOptions {
    std::vector<std::string> payloads;
    std::optional<std::string> request;

    std::string key;
    OutputPaths outputs;

    /// The partition's index in the whole proof. Defaults to the first.
    std::optional<std::uint32_t> partition;
    /// Empty if not wanted.
    std::string wtns, r1cs;
};

int run_filecoin_prove(const FilecoinOptions& options, const ClusterFlags& flags);
int run_filecoin_export(const FilecoinOptions& options);

}  // namespace millrace::cli
