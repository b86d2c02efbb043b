#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace millrace {

struct SetupOptions {
    std::string r1cs;
    std::string key;
    /// Where to write snarkjs's verification key, unless empty.
    std::string vkey;
    /// The user's word that the key is for tests only. Without it the command refuses.
    bool insecure = false;
    /// Makes the key repeatable.
    std::optional<std::uint64_t> seed;
};

/// `millrace setup`. Returns 0, or throws.
int run_setup(const SetupOptions& options);

}  // namespace millrace
