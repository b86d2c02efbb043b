#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace millrace {

/// Strings are as the user typed them, and empty if not given; `run_bench` checks them.
struct BenchOptions {
    /// Times KZG commitments instead of proofs.
    bool commit = false;
    bool no_check = false;
    /// Times one of Filecoin's circuits on a fabricated request: whole proofs, or only synthesis.
    std::optional<std::string> filecoin;
    bool synthesis = false;
    std::string circuit = "bits";     ///< "bits" or "dense".
    std::optional<std::string> size;  ///< The rows or scalars: "65536" or "2^16".
    std::string curve = "bn254";
    std::uint64_t seed = 1;
    /// The user's own files, instead of a generated circuit.
    std::string key, witness;
    /// A folder in which generated files are saved, and found again.
    std::string keep;

    unsigned runs = 5;
    std::string backend = "auto";
    /// How many CPUs every prover may run on; 0 for all.
    unsigned threads = 0;
    /// Another prover, which takes rapidsnark's four arguments.
    std::string peer;
    bool memory = false;
    bool resident = false;
    bool json = false;
};

/// `millrace bench`. Returns 0, or throws.
int run_bench(const BenchOptions& options);

}  // namespace millrace
