#pragma once

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// The UUIDs of the usable GPUs. If there are none, `why_none` says why: no driver, no device, or a CPU-only build.
struct CudaDevices {
    std::vector<std::string> uuids;
    std::string why_none;
};

CudaDevices find_cuda_devices();

std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid);

}  // namespace millrace
