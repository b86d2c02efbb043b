#pragma once

#include "gpu_worker/cuda/device_key.hpp"

namespace millrace::cuda {

/// Copies the key to the device. `queues` must outlive the result.
template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_key(Queues& queues, const ProvingKey<Curve>& key, const Tuning& tuning);

/// The same for a KZG setup. `segments` must outlive the result too.
template <class Curve>
std::unique_ptr<ResidentSetup<Curve>> load_setup(Queues& queues, const PinnedSegments& segments,
                                                 const KzgSetup<Curve>& setup, const Tuning& tuning);

}  // namespace millrace::cuda
