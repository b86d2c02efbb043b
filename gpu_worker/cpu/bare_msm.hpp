#pragma once

#include <cstddef>

#include "common/algebra/curve_id.hpp"

namespace millrace {

/// The milliseconds that the prover's MSM takes in G1, on all threads, with no tables and after a warm-up, over so many
/// random points and full-width scalars. It is the yardstick for commitments.
double time_bare_msm(CurveId curve, std::size_t points);

}  // namespace millrace
