#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/bench/measure.hpp"

namespace millrace {

/// `millrace up` in a folder of its own, with one circuit added. `circuit` and `job` are what follows the circuit's
/// name in `circuit add` and in `submit`.
class ResidentCluster {
public:
    static constexpr const char* circuit_name = "bench";

    ResidentCluster(std::filesystem::path millrace, const std::filesystem::path& folder, const std::string& backend,
                    std::vector<std::string> circuit);
    ResidentCluster(const ResidentCluster&) = delete;
    ResidentCluster& operator=(const ResidentCluster&) = delete;
    ~ResidentCluster();

    /// Runs `millrace submit`, then `millrace result`. Returns the milliseconds that both took.
    double prove(std::vector<std::string> job, const std::filesystem::path& proof,
                 const std::filesystem::path& publics);

    /// Returns once the cluster has stopped using the CPU, so that its tables are built.
    void await_rest();

private:
    [[nodiscard]] ChildProcess::Command command(std::vector<std::string> arguments) const;
    void await_start();

    std::filesystem::path millrace_;
    std::string folder_setting_;
    CapturedProcess up_;
};

}  // namespace millrace
