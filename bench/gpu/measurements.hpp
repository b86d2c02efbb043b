#pragma once

#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::bench {

// Each prints its lines, and throws if the device's result is wrong. The device must be open.
void measure_products(const cuda::Device& device, CurveId curve, unsigned log_size);
void measure_ntt(CurveId curve, unsigned log_size, const cuda::Tuning& tuning);
void measure_msms(const cuda::Device& device, CurveId curve, unsigned log_size, const cuda::Tuning& tuning);
/// The milliseconds of the prover's kernels for an MSM in G1, with no multiples, and uniform scalars on the device.
double measure_bare_msm(const cuda::Device& device, CurveId curve, unsigned log_size, const cuda::Tuning& tuning);

}  // namespace millrace::bench
