#pragma once

#include <functional>
#include <map>
#include <optional>
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// The UUIDs of the usable GPUs. If there are none, `why_none` says why: no driver, no device, or a CPU-only build.
struct CudaDevices {
    std::vector<std::string> uuids;
    std::string why_none;
    /// In step with `uuids`: the lines that `Launch::list_devices` asks for.
    std::vector<std::string> listing;
};

CudaDevices find_cuda_devices();

/// Precomputing multiples of the bases costs as much as several proofs, so it pays only for a key that stays.
/// `tunings` is as in `Launch`.
std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid, bool precompute = true,
                                           const std::map<std::string, std::string>& tunings = {});

/// Finds the values that suit a device best, in about 90 seconds, and prints its progress on standard error. `time` is
/// as `ProofTimer::time`, whose large proof has 2^`tuned_log_size` rows.
std::string tune_cuda_device(const std::string& uuid,
                             const std::function<std::optional<double>(Backend&, bool is_large)>& time);
inline constexpr unsigned tuned_log_size = 22;

}  // namespace millrace
