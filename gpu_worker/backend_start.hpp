#pragma once

#include "common/protocol/worker_link.hpp"
#include "gpu_worker/worker.hpp"

namespace millrace::gpu_worker {

/// Makes a back end and tests it; for a launch that says "auto", the CPU's if that fails. If a device that the launch
/// names fails, or any device hangs, this says so and ends the process. Nothing else may use the link meanwhile.
std::unique_ptr<Backend> start_backend(const protocol::Launch& launch, const BackendFactory& make_backend,
                                       protocol::WorkerLink& link);

}  // namespace millrace::gpu_worker
