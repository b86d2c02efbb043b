// The CUDA back end of a build without nvcc.
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "common/base/error.hpp"

namespace millrace {

CudaDevices find_cuda_devices() {
    return {{}, "this build is CPU-only; rebuild with CUDA 12.8 or later installed to use a GPU"};
}

std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid, bool /*precompute*/) {
    fail(Fault::job, "cannot use {}: {}", uuid, find_cuda_devices().why_none);
}

}  // namespace millrace
