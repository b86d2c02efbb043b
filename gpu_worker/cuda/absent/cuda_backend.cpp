// The CUDA back end of a build without nvcc.
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "common/base/error.hpp"

namespace millrace {

CudaDevices find_cuda_devices() {
    return {{}, "this build is CPU-only; rebuild with CUDA 12.8 or later installed to use a GPU"};
}

std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid, bool /*precompute*/,
                                           const std::map<std::string, std::string>& /*tunings*/) {
    fail(Fault::job, "cannot use {}: {}", uuid, find_cuda_devices().why_none);
}

std::string tune_cuda_device(const std::string& uuid,
                             const std::function<std::optional<double>(Backend&, bool)>& /*time*/) {
    fail(Fault::job, "cannot tune {}: {}", uuid, find_cuda_devices().why_none);
}

}  // namespace millrace
