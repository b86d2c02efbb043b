#pragma once

#include <memory>

#include "gpu_worker/backend/butterflies.hpp"

namespace millrace {

template <class Curve>
std::unique_ptr<Butterflies<Curve>> make_cpu_butterflies();

}  // namespace millrace
