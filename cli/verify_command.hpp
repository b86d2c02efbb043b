#pragma once

#include <string>

namespace millrace {

struct VerifyOptions {
    /// snarkjs's verification key, a .zkey, a .vk or a .params.
    std::string key;
    std::string publics;
    std::string proof;
};

/// `millrace verify`. Returns 0 if every partition's proof is valid and 1 if not; a malformed file throws.
int run_verify(const VerifyOptions& options);

}  // namespace millrace
