#pragma once

#include "gpu_worker/backend/butterflies.hpp"
#include "gpu_worker/cuda/queues.hpp"

namespace millrace::cuda {

template <class Curve>
std::unique_ptr<Butterflies<Curve>> make_device_butterflies(Queues& queues);

}  // namespace millrace::cuda
