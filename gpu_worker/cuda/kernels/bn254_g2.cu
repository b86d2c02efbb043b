#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/buckets.cuh"

namespace millrace::cuda {

const GroupKernels& bn254_g2_kernels() { return group_kernels<Bn254::Fp2, 3>(); }

}  // namespace millrace::cuda
