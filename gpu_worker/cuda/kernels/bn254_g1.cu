#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/buckets.cuh"

namespace millrace::cuda {

const GroupKernels& bn254_g1_kernels() { return group_kernels<Bn254::Fp, 4>(); }

}  // namespace millrace::cuda
