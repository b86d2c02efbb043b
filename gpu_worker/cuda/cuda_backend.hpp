#pragma once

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
std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid, bool precompute = true);

}  // namespace millrace
