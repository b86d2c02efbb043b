#pragma once

#include <chrono>
#include <utility>

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// Times consecutive phases on the host.
class PhaseClock {
public:
    /// Ends a phase, which began when the last one ended.
    void end(std::string name) {
        const Clock::time_point began = std::exchange(last_, Clock::now());
        phases_.push_back({std::move(name), std::chrono::duration<double, std::milli>(last_ - began).count()});
    }

    [[nodiscard]] const std::vector<PhaseTime>& phases() const { return phases_; }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point last_ = Clock::now();
    std::vector<PhaseTime> phases_;
};

}  // namespace millrace
