#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/buckets.cuh"

namespace millrace::cuda {

const GroupKernels& bls12_381_g2_kernels() { return group_kernels<Bls12381::Fp2, 2>(); }

}  // namespace millrace::cuda
