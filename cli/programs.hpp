#pragma once

#include "common/config/config.hpp"
#include "common/os/child_process.hpp"
#include "common/protocol/launch.hpp"

/// How `millrace` starts the cluster's programs, which lie beside it.
namespace millrace::cli {

inline constexpr const char* coordinator_program = "millrace-coordinator";

/// Thrown when a program has already told the user what went wrong.
struct ErrorWasReported {
    int exit_status = protocol::exit_error;
};

/// The flags of the commands that start a cluster. Each overrides the configuration, unless it is empty or 0.
struct ClusterFlags {
    std::string config;
    std::string backend;
    std::string vectors;
    unsigned threads = 0;

    [[nodiscard]] Config resolve() const { return applied_to(load_config(config)); }
    [[nodiscard]] Config applied_to(Config resolved) const;
    /// The configuration file's absolute path, or nothing if there is no file that can be read again.
    [[nodiscard]] std::string reloadable_path() const;
};

protocol::Launch make_launch(protocol::Address address, const Config& config, std::uint64_t default_segment_bytes);

/// Each program writes its log to the descriptor `log`.
ChildProcess::Command coordinator_command(const protocol::Launch& launch, const protocol::Listeners& listeners,
                                          int log);
ChildProcess::Command gateway_command(const protocol::Launch& launch, int log);
ChildProcess::Command synth_command(const protocol::Launch& launch, int log);
ChildProcess::Command gpu_command(const protocol::Launch& launch, int log);
/// Runs the GPU worker's program to its end, and gives what it printed.
std::pair<ExitStatus, std::string> ask_gpu_program(const protocol::Launch& launch);

/// Runs a synthesis process that joins no cluster, and waits for it to succeed. `files` gives its descriptors by
/// number.
void run_synth_task(protocol::Launch launch, const std::map<int, int>& files);

}  // namespace millrace::cli
