#pragma once

#include "tests/integration/harness.hpp"

namespace millrace::testing {

/// The circuit with a new key, under which no proof of the old one verifies.
inline Case with_another_key(const Case& circuit, const fs::path& millrace, const fs::path& folder) {
    fs::create_directories(folder);
    Case other{folder / "circuit.zkey", circuit.witness, circuit.r1cs, folder / "vkey.json"};
    EXPECT_TRUE(succeeded(
        Process(millrace, {"setup", "--insecure", circuit.r1cs, other.key, "--vkey", other.vkey}, {}).finish()));
    return other;
}

inline std::string sha256_of(const fs::path& file) {
    return Process("/usr/bin/env", {"sha256sum", file}, {}).finish().out.substr(0, 64);
}

}  // namespace millrace::testing
