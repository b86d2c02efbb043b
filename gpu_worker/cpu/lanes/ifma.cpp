// Compiled with -mavx512ifma. It must emit no function that other files share: see tests/cpu/CMakeLists.txt.

#include "common/algebra/lanes/ifma.hpp"

#include "gpu_worker/cpu/lanes/make_kernels.hpp"

namespace millrace::lanes {

constinit const Kernels<Bn254> ifma_bn254 = make_kernels<Ifma, Bn254>();
constinit const Kernels<Bls12381> ifma_bls12_381 = make_kernels<Ifma, Bls12381>();

}  // namespace millrace::lanes
