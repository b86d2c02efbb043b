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

    /// Also keeps it as an activity. `name` must be a literal.
    void end(const char* name, Activity::Kind kind) {
        const Clock::time_point began = last_;
        end(name);
        activities_.push_back({kind, name, began, last_});
    }

    [[nodiscard]] const std::vector<PhaseTime>& phases() const { return phases_; }
    [[nodiscard]] const std::vector<Activity>& activities() const { return activities_; }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point last_ = Clock::now();
    std::vector<PhaseTime> phases_;
    std::vector<Activity> activities_;
};

}  // namespace millrace
