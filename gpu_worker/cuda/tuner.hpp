#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include "gpu_worker/cuda/tuning_values.hpp"

namespace millrace::cuda {

/// What `choose_tuning` sees of the world.
struct TuningBench {
    /// The milliseconds of a proof, or empty if its answer was wrong. `Fault::memory` only rules a candidate out.
    std::function<std::optional<double>(const Tuning&, TuningValue::Trial)> time;
    /// No candidate is begun once this says so.
    std::function<bool()> is_late;
    /// Gets a line for people about each candidate.
    std::function<void(const std::string&)> tell;
};

/// Tries each value's candidates in turn, beside the best of the values before it. Throws `Fault::device` if the
/// defaults give a wrong answer.
Tuning choose_tuning(const TuningBench& bench);

}  // namespace millrace::cuda
