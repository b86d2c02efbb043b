#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

struct SetupOptions {
    /// The circuit and the key; with `filecoin`, only the key; with `ptau_power`, only the .ptau to write.
    std::vector<std::string> files;
    std::optional<std::string> filecoin;
    std::optional<unsigned> ptau_power;
    /// The curve of a .ptau, as the user typed it.
    std::string curve = "bn254";
    /// Where to write snarkjs's verification key, unless empty. For a .params, a name that ends in .vk is its .vk's.
    std::string vkey;
    /// The user confirms that the key is for tests only. Without this the command refuses.
    bool insecure = false;
    /// Makes the key repeatable.
    std::optional<std::uint64_t> seed;
};

/// `millrace setup`. Returns 0, or throws.
int run_setup(const SetupOptions& options);

}  // namespace millrace
