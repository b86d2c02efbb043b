// Compiled with -mavx512ifma. It must emit no function that other files share: see tests/filecoin/CMakeLists.txt.

#include "common/algebra/lanes/ifma.hpp"

#include "common/filecoin/poseidon/lanes/kernel.hpp"

namespace millrace::filecoin {

constinit const PoseidonKernel ifma_poseidon = LanePoseidon<lanes::Ifma>::kernel();

}  // namespace millrace::filecoin
