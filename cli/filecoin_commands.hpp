#pragma once

#include "cli/filecoin_job.hpp"
#include "cli/programs.hpp"
#include "cli/proof_outputs.hpp"

/// The commands under `millrace filecoin`, which need no running cluster. Each returns 0, or throws.
namespace millrace::cli {

struct FilecoinOptions {
    FilecoinFiles files;

    std::string key;
    OutputPaths outputs;

    /// By its index in the whole proof. The first, if unset.
    std::optional<std::uint32_t> partition;
    /// Empty if not wanted.
    std::string wtns, r1cs;
};

int run_filecoin_prove(const FilecoinOptions& options, const ClusterFlags& flags);
int run_filecoin_export(const FilecoinOptions& options);

}  // namespace millrace::cli
