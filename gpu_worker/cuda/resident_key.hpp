#pragma once

#include "gpu_worker/cuda/device_key.hpp"

namespace millrace::cuda {

/// Copies the key to the device. `queues` must outlive the result.
template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_key(Queues& queues, const ProvingKey<Curve>& key, const Tuning& tuning);

}  // namespace millrace::cuda
