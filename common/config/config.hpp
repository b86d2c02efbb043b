#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include "common/protocol/types.hpp"

namespace millrace {

/// What `circuit add` would be given. Paths are absolute, and empty for a file that the circuit does not have.
struct DeclaredCircuit {
    std::string key, r1cs, wasm, witness_program, vkey, filecoin;
    std::optional<protocol::Priority> priority;

    friend bool operator==(const DeclaredCircuit&, const DeclaredCircuit&) = default;
};

/// What one user may ask for. An empty limit is the default's, or none.
struct UserLimits {
    std::optional<protocol::Priority> priority;
    std::optional<unsigned> queued_partitions;
};

/// A cluster's settings, one for each key of the YAML file. An empty one is chosen automatically.
struct Config {
    /// "auto", "cuda" or "cpu".
    std::string backend = "auto";
    bool packed_vectors = true;
    std::optional<unsigned> threads;
    std::optional<unsigned> synth_workers;
    unsigned workers_per_device = 1;
    std::optional<std::uint64_t> memory_budget_bytes;
    /// A whole number of pages.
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

    /// An absolute path, or empty.
    std::string filecoin_params;

    unsigned max_queued_partitions = 1'000'000;
    std::uint64_t keep_results_ms = std::uint64_t{7} * 24 * 60 * 60 * 1000;
    unsigned stall_timeout_s = 30, stop_timeout_s = 60;
    /// Groups' names or numbers; empty for none.
    std::string client_group, admin_group;

    /// The URL of a farm's PostgreSQL database; empty for a standalone host.
    std::string store_url;
    /// Empty for none.
    std::string farm_key_file;
    /// Empty to use the kernel's host name.
    std::string host_name;
    unsigned claim_timeout_s = 30;

    /// HOST:PORT, or a port on loopback; empty for no server.
    std::string http_listen;
    std::string http_tokens_file;
    std::uint64_t http_max_upload_bytes = std::uint64_t{1} << 30;
    unsigned http_max_connections = 256, http_timeout_s = 30;

    /// unix:///PATH, HOST:PORT, or a port on loopback; empty for no server.
    std::string grpc_listen;
    /// The addresses and networks that may call over TCP.
    std::string grpc_allow;

    std::map<std::string, DeclaredCircuit> circuits;
    /// By "default", "user NAME" or "token NAME".
    std::map<std::string, UserLimits> limits;

    [[nodiscard]] bool needs_gateway() const { return !http_listen.empty() || !grpc_listen.empty(); }

    /// The keys that the file sets, each with its value as one line of YAML.
    std::map<std::string, std::string> written;
};

inline constexpr unsigned max_threads = 4096;

/// Anything wrong is a `Fault::input` that names the line and the key. `name` is for messages, and
/// circuits' relative paths start from `folder`.
Config parse_config(const std::string& yaml, const std::string& name, const std::string& folder = "/");

/// YAML that gives the same configuration, with nothing else in it.
std::string config_to_yaml(const Config& config);

/// `path` or, if that is empty, MILLRACE_CONFIG. Empty if there is neither.
std::string config_path(const std::string& path);

/// Reads the file at `config_path(path)`, or gives the defaults.
Config load_config(const std::string& path);

}  // namespace millrace
