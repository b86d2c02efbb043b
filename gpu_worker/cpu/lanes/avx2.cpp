// Compiled with -mavx2 -mfma. It must emit no function that other files share: see tests/cpu/CMakeLists.txt.

#include "common/algebra/lanes/avx2.hpp"

#include "gpu_worker/cpu/lanes/make_kernels.hpp"

namespace millrace::lanes {

constinit const Kernels<Bn254> avx2_bn254 = make_kernels<Avx2, Bn254>();
constinit const Kernels<Bls12381> avx2_bls12_381 = make_kernels<Avx2, Bls12381>();

}  // namespace millrace::lanes
