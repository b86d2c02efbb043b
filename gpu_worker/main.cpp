#include <unistd.h>

#include "common/base/error.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/bare_msm.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/groth16/proof_timer.hpp"
#include "gpu_worker/worker.hpp"

namespace millrace {
namespace {

std::unique_ptr<Backend> make_backend(const protocol::Launch& launch) {
    if (launch.backend == "cpu") return make_cpu_backend();
    if (!launch.device.empty()) return make_cuda_backend(launch.device, launch.precompute, launch.tunings);
    const CudaDevices devices = find_cuda_devices();
    if (devices.uuids.empty()) fail(Fault::job, "no CUDA device: {}", devices.why_none);
    return make_cuda_backend(devices.uuids.front(), launch.precompute, launch.tunings);
}

int run(const protocol::Launch& launch) {
    if (launch.time_msm_points != 0) {
        limit_threads(launch.threads);
        fmt::print("{:.3f}\n", time_bare_msm(launch.curve.value_or(CurveId::bn254), launch.time_msm_points));
        return 0;
    }
    if (launch.tune) {
        // A candidate that hangs the device must not hang the command.
        ::alarm(180);
        // It is made on first use, so that it counts against the time allowed.
        std::optional<ProofTimer> timer;
        fmt::print("{}\n", tune_cuda_device(launch.device, [&](Backend& backend, bool is_large) {
                       if (!timer) timer.emplace(16, tuned_log_size);
                       return timer->time(backend, is_large);
                   }));
        return 0;
    }
    if (!launch.list_devices) gpu_worker::run_worker(launch, [&] { return make_backend(launch); });
    const CudaDevices devices = find_cuda_devices();
    if (devices.uuids.empty()) fmt::print("{}{}\n", protocol::no_device_prefix, devices.why_none);
    for (const std::string& line : devices.listing) fmt::print("{}\n", line);
    return 0;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::protocol::run_program("millrace-gpu", argc, argv, millrace::run); }
