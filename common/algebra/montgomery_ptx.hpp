#pragma once

#include "common/algebra/montgomery_portable.hpp"

namespace millrace {

template <class M>
using MontgomeryPtx = MontgomeryPortable<M>;

}  // namespace millrace
