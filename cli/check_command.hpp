#pragma once

#include <optional>
#include <string>

namespace millrace::cli {

struct CheckOptions {
    std::string r1cs, witness;
    std::optional<std::string> symbols;
};

/// `millrace check`. Returns 0 if the witness satisfies the circuit and 1 if not; a malformed file throws.
int run_check(const CheckOptions& options);

}  // namespace millrace::cli
