#pragma once

#include <gtest/gtest.h>

#include "common/algebra/cpu_path.hpp"

namespace millrace::testing {

/// Runs `body` once on each path that this processor has.
template <class Body>
void on_every_cpu_path(Body body) {
    const CpuPath usual = active_cpu_path;
    for (int path = 0; path <= static_cast<int>(best_cpu_path()); ++path) {
        active_cpu_path = static_cast<CpuPath>(path);
        SCOPED_TRACE(cpu_path_name(active_cpu_path));
        body();
    }
    active_cpu_path = usual;
}

}  // namespace millrace::testing
