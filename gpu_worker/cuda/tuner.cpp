#include "gpu_worker/cuda/tuner.hpp"

#include <fmt/format.h>
#include "common/base/error.hpp"

namespace millrace::cuda {
namespace {

std::string best_name(const Tuning& tuning) {
    const std::string values = changed_values(tuning);
    return values.empty() ? "the default values" : values;
}

/// Makes it the best if it is, and says what came of it.
std::string try_candidate(const TuningBench& bench, const Tuning& tried, TuningValue::Trial trial, Tuning& best,
                          double& best_ms) {
    try {
        const std::optional<double> ms = bench.time(tried, trial);
        if (!ms) return "WRONG ANSWER";
        if (*ms >= best_ms) return fmt::format("{:.3f} ms", *ms);
        // A value serves proofs of every size, so it must be right at the other one too.
        if (!bench.time(tried,
                        trial == TuningValue::Trial::small ? TuningValue::Trial::large : TuningValue::Trial::small))
            return "WRONG ANSWER";
        best = tried;
        best_ms = *ms;
        return fmt::format("{:.3f} ms, the best so far", *ms);
    } catch (const Error& error) {
        if (error.fault() != Fault::memory) throw;
        return "does not fit";
    }
}

}  // namespace

Tuning choose_tuning(const TuningBench& bench) {
    // Anything less may be noise.
    constexpr double least_gain = 0.02;
    Tuning best;
    for (const TuningValue& value : tuning_values()) {
        if (value.candidates.empty()) continue;
        if (bench.is_late()) {
            bench.tell(fmt::format("{}: not tried, for lack of time", value.name));
            continue;
        }
        // It is timed afresh, since a device slows as it warms.
        const std::optional<double> usual_ms = bench.time(best, value.trial);
        if (!usual_ms)
            fail(Fault::device, "the device gave a wrong answer with {}. Run the GPU check", best_name(best));
        bench.tell(fmt::format("{}={}: {:.3f} ms", value.name, value.get(best), *usual_ms));
        double best_ms = *usual_ms * (1 - least_gain);
        for (const std::uint64_t candidate : value.candidates) {
            if (bench.is_late()) break;
            Tuning tried = best;
            value.set(tried, candidate);
            bench.tell(fmt::format("{}={}: {}", value.name, candidate,
                                   try_candidate(bench, tried, value.trial, best, best_ms)));
        }
    }
    return best;
}

}  // namespace millrace::cuda
