#pragma once

#include <optional>
#include <string>

/// The commands that manage the running cluster's circuits. Each returns 0, or throws.
namespace millrace::cli {

struct CircuitAddOptions {
    std::string name, key;
    std::optional<std::string> r1cs, wasm, witness_program, filecoin, sample, vkey;
    /// One of `protocol::priority_names`, or empty.
    std::string priority;
    bool replace = false;
};

int run_circuit_add(const CircuitAddOptions& options);
int run_circuit_list(bool json);
int run_circuit_remove(const std::string& name);
int run_circuit_preload(const std::string& name);
int run_circuit_evict(const std::string& name);

}  // namespace millrace::cli
