#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/bench/circuits.hpp"
#include "common/formats/key_header.hpp"

namespace millrace {

/// A key, and a witness or one of Filecoin's requests that fits it.
struct Workload {
    std::string name;
    /// Absolute, so that no program takes them for flags.
    std::filesystem::path key, witness;
    KeyHeader header;

    /// Replaces the witness for one of Filecoin's circuits.
    struct FilecoinRequest {
        std::string id;
        /// The payloads' paths, and the flag that names the request.
        std::vector<std::string> arguments;
        /// What the chain derives, as a public.json.
        std::filesystem::path publics;
    };
    std::optional<FilecoinRequest> filecoin;

    /// What follows the circuit's name in `circuit add`, and in `submit`.
    [[nodiscard]] std::vector<std::string> circuit_arguments() const;
    [[nodiscard]] std::vector<std::string> job_arguments() const;
    /// The command that proves it with no running cluster, after `millrace`.
    [[nodiscard]] std::vector<std::string> prove_arguments(const std::string& proof, const std::string& publics) const;

    static Workload of_files(const std::string& key, const std::string& witness);

    /// Makes NAME.r1cs, NAME.wtns, NAME.zkey and NAME.vkey.json in `folder`, unless all of them are there.
    static Workload generated(const CircuitSpec& spec, const std::filesystem::path& folder);

    /// Fabricates a request in a folder under `folder`. Unless there is a `key`, it has `millrace` make one there,
    /// once.
    static Workload fabricated(const std::string& id, std::uint64_t seed, const std::string& key,
                               const std::filesystem::path& folder, const std::filesystem::path& millrace);
};

}  // namespace millrace
