// Compiled with -mavx2 -mfma. It must emit no function that other files share: see tests/filecoin/CMakeLists.txt.

#include "common/algebra/lanes/avx2.hpp"

#include "common/filecoin/poseidon/lanes/kernel.hpp"

namespace millrace::filecoin {

constinit const PoseidonKernel avx2_poseidon = LanePoseidon<lanes::Avx2>::kernel();

}  // namespace millrace::filecoin
