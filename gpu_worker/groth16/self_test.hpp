#pragma once

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// Proves with a key whose discrete logarithms are known, so that the answer is too. Throws `Fault::device` if the
/// back end gives another.
void self_test(Backend& backend, CurveId curve);

}  // namespace millrace
