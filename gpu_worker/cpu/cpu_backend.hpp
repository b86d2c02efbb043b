#pragma once

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

std::unique_ptr<Backend> make_cpu_backend();

}  // namespace millrace
