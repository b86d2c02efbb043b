#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "common/algebra/curve_id.hpp"
#include "common/os/binding.hpp"
#include "common/protocol/address.hpp"

namespace millrace::protocol {

/// What `millrace` tells a program that it starts, as NAME=VALUE arguments. Each program reads the part that it needs.
struct Launch {
    Address address{""};
    /// 0 for every CPU.
    unsigned threads = 0;

    /// 0 for what the host has available.
    std::uint64_t budget_bytes = 0;
    std::uint64_t segment_bytes = 0;
    bool packed = true;
    bool precompute = false;

    /// "auto", "cuda" or "cpu".
    std::string backend = "auto";
    /// A GPU's UUID; empty for the first.
    std::string device;
    bool pin_segments = true;
    /// What a GPU is allowed for the smallest partition; 0 for no limit.
    unsigned device_timeout_s = 0;
    /// The only curve that the worker will see, if that is known.
    std::optional<CurveId> curve;
    /// Instead of working, print a line for each GPU, or one line that starts with `no_device_prefix`. A GPU's line has
    /// its UUID and, if they are known, its PCI address, its node and its model, with spaces between.
    bool list_devices = false;
    /// Instead of working, print the milliseconds that a bare MSM of so many points takes on the CPU, on `curve`.
    std::uint64_t time_msm_points = 0;

    /// The node that the worker counts on and takes its memory from; -1 for none.
    int node = -1;
    /// Where the program runs; empty for wherever its parent may.
    CpuList cpus;
    /// For a CPU worker that shares the host with other nodes' workers: the CPUs of them all.
    CpuList all_cpus;
    bool huge_pages = true;
    /// Whether to write TIMELINE lines.
    bool timeline = false;

    /// How many syntheses run at once on each node; 0 to pace them.
    unsigned synthesis_slots = 0;
    /// Whether each node has one synthesis process more than ordinary work should use, for critical work.
    bool spare_synthesiser = false;
    /// How many workers the coordinator should expect.
    unsigned gpu_workers = 0, synth_workers = 0;

    /// For the coordinator and the gateway: `config_to_yaml` of the configuration, and the absolute path to reload it
    /// from, if any.
    std::string config_yaml, config_path;
    /// The gateway ignores SIGTERM, since `up` ends it after the drain, even if the signal went to their whole group.
    bool outlasts_drain = false;
    /// By GPU model, the values that `millrace tune` chose. Those under "all" come after any model's own.
    std::map<std::string, std::string> tunings = {};
    /// Instead of working, print the values that suit `device` best.
    bool tune = false;

    /// The limits on calculating one witness from an input.json.
    std::uint64_t witness_memory_bytes = 0;
    unsigned witness_timeout_s = 0;
    /// The program is the witness process of the synthesis process that is at the other end of its standard input.
    bool witness_process = false;
    /// If they are set, a synthesis process joins no cluster. It calculates one witness, from and to the descriptors
    /// below, and exits as a command does. The names are for messages.
    std::string module_name, input_name;
    /// Set if circom's .sym is at `symbols_descriptor`.
    std::string symbols_name;

    /// With the id of one of Filecoin's circuits, a synthesis process joins no cluster either. It writes the files that
    /// are named, or else times so many syntheses and prints the figures. Only the .r1cs needs no partition file.
    std::string filecoin, wtns_name, r1cs_name;
    unsigned timed_runs = 0;

    [[nodiscard]] std::vector<std::string> arguments() const;
    static Launch parse(const std::vector<std::string>& arguments);
};

inline constexpr std::string_view no_device_prefix = "none: ";

/// The descriptors on which the coordinator finds its `Listeners`.
inline constexpr int requests_descriptor = 3, orders_descriptor = 4;
/// The descriptors of a synthesis process that joins no cluster.
inline constexpr int module_descriptor = 3, input_descriptor = 4, witness_descriptor = 5, r1cs_descriptor = 6,
                     symbols_descriptor = r1cs_descriptor;

/// The coordinator is gone, or the program was asked to stop and has finished its work.
inline constexpr int exit_coordinator_gone = 0;
/// The program has logged an error that a restart is not likely to cure.
inline constexpr int exit_error = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_device_fault = 3;

/// The `main` of each of the cluster's programs: sets up the process and its log, binds it, and runs `body`.
int run_program(const std::string& name, int argc, char** argv, const std::function<int(const Launch&)>& body);

}  // namespace millrace::protocol
