#pragma once

#include "tests/integration/harness.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {

/// The circuit with a new key, under which no proof of the old one verifies.
inline Case with_another_key(const Case& circuit, const fs::path& millrace, const fs::path& folder) {
    fs::create_directories(folder);
    Case other{folder / "circuit.zkey", circuit.witness, circuit.r1cs, folder / "vkey.json"};
    EXPECT_TRUE(succeeded(
        Process(millrace, {"setup", "--insecure", circuit.r1cs, other.key, "--vkey", other.vkey}, {}).finish()));
    return other;
}

/// A key for the circuit as it would be after an edit that keeps its wires: here, of its last coefficient.
inline fs::path key_after_an_edit(const Case& circuit, const fs::path& millrace, const fs::path& folder) {
    Sections r1cs(read_file(circuit.r1cs));
    r1cs[2].back() ^= 0x10;
    fs::create_directories(folder);
    write_file(folder / "edited.r1cs", r1cs.joined());
    return with_another_key({.r1cs = folder / "edited.r1cs"}, millrace, folder).key;
}

inline std::string sha256_of(const fs::path& file) {
    return Process("/usr/bin/env", {"sha256sum", file}, {}).finish().out.substr(0, 64);
}

}  // namespace millrace::testing
