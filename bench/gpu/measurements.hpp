#pragma once

#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/device.hpp"

namespace millrace::bench {

// Each prints its lines, and throws if the device's result is wrong. The device must be open.
void measure_products(const cuda::Device& device, CurveId curve, unsigned log_size);
void measure_ntt(CurveId curve, unsigned log_size);
void measure_msms(const cuda::Device& device, CurveId curve, unsigned log_size);

}  // namespace millrace::bench
