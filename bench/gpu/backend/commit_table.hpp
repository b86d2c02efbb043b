#pragma once

#include "gpu_worker/backend/backend.hpp"

namespace millrace::bench {

/// Prints the times of 2^log_size scalars as batches of more and more polynomials, from a pinned segment to encoded
/// commitments, against `bare_ms` for an MSM of that size. Throws if a commitment is wrong.
void measure_commitments(Backend& backend, CurveId curve, unsigned log_size, double bare_ms);

}  // namespace millrace::bench
