#pragma once

#include "common/segment/batch_view.hpp"
#include "gpu_worker/cpu/batch_plan.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"

namespace millrace {

/// An MSM's first step, straight from the segments: gives each scalar its sign, in `scalars`. Nothing later reads the
/// segments, so no writer can make the shapes disagree with the scalars.
std::vector<PolynomialShape> recode_batch(const BatchView& batch, const Scalar& modulus, const ScalarTable& scalars);

}  // namespace millrace
