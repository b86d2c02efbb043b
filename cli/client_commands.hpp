#pragma once

#include "cli/commit_command.hpp"
#include "cli/proof_outputs.hpp"

/// The commands that talk to the running cluster in MILLRACE_DIR. Each returns 0, or throws.
namespace millrace::cli {

struct CircuitAddOptions {
    std::string name, key;
    std::optional<std::string> r1cs, wasm, witness_program;
    /// One of `protocol::priority_names`, or empty.
    std::string priority;
};

struct SubmitOptions {
    std::string circuit;
    /// Witnesses, or for a setup polynomials.
    std::vector<std::string> files;
    PolynomialFlags polynomials;
    std::optional<std::string> id;
    /// One of `protocol::priority_names`, or empty for the circuit's.
    std::string priority;
    std::optional<std::string> deadline;
};

int run_circuit_add(const CircuitAddOptions& options);
int run_circuit_list(bool json);
int run_circuit_remove(const std::string& name);
int run_circuit_preload(const std::string& name);
int run_circuit_evict(const std::string& name);
int run_submit(const SubmitOptions& options);
/// For a job of commitments, `paths` names no proof.
int run_result(const std::string& job, const OutputPaths& paths);
int run_cancel(const std::string& job);

}  // namespace millrace::cli
