#pragma once

#include <filesystem>
#include <string>

#include "cli/bench/circuits.hpp"
#include "common/formats/key_header.hpp"

namespace millrace {

/// A key and a witness that fits it.
struct Workload {
    std::string name;
    /// Absolute, so that no program takes them for flags.
    std::filesystem::path key, witness;
    KeyHeader header;

    static Workload of_files(const std::string& key, const std::string& witness);

    /// Makes NAME.r1cs, NAME.wtns, NAME.zkey and NAME.vkey.json in `folder`, unless all of them are there.
    static Workload generated(const CircuitSpec& spec, const std::filesystem::path& folder);
};

}  // namespace millrace
