#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace millrace {

/// A cluster's settings, one for each key of the YAML file. An empty one is chosen automatically.
struct Config {
    /// "auto", "cuda" or "cpu".
    std::string backend = "auto";
    bool packed_vectors = true;
    std::optional<unsigned> threads;
    std::optional<unsigned> synth_workers;
    unsigned workers_per_device = 1;
    std::optional<std::uint64_t> memory_budget_bytes;
    /// In whole pages.
    std::optional<std::uint64_t> segment_bytes;
    bool precompute = true;
    bool pin_segments = true;
    unsigned device_timeout_s = 60;
    std::optional<unsigned> synthesis_slots;
    bool placement = true;
    bool huge_pages = true;
    bool timeline = true;
    std::uint64_t witness_memory_bytes = std::uint64_t{4} << 30;
    unsigned witness_timeout_s = 600;
};

inline constexpr unsigned max_threads = 4096;

/// Anything wrong is a `Fault::input` that names the line and the key. `name` is for messages.
Config parse_config(const std::string& yaml, const std::string& name);

/// `path` or, if that is empty, MILLRACE_CONFIG. Empty if there is neither.
std::string config_path(const std::string& path);

/// Reads the file at `config_path(path)`, or gives the defaults.
Config load_config(const std::string& path);

}  // namespace millrace
