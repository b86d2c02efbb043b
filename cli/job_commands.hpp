#pragma once

#include "cli/commit_command.hpp"
#include "cli/proof_outputs.hpp"

/// The commands that give the running cluster a job, and collect or cancel it. Each returns 0, or throws.
namespace millrace::cli {

struct SubmitOptions {
    std::string circuit;
    /// Witnesses; polynomials for a setup; or payloads for one of Filecoin's circuits.
    std::vector<std::string> files;
    std::optional<std::string> request;
    PolynomialFlags polynomials;
    std::optional<std::string> id;
    /// One of `protocol::priority_names`, or empty for the circuit's.
    std::string priority;
    std::optional<std::string> deadline;
};

int run_submit(const SubmitOptions& options);
/// For a job of commitments, `paths` names no proof.
int run_result(const std::string& job, const OutputPaths& paths);
int run_cancel(const std::string& job);

}  // namespace millrace::cli
