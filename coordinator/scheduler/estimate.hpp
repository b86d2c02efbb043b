#pragma once

#include <algorithm>
#include <cmath>

namespace millrace::scheduler {

/// The recent mean of a measurement, and its mean deviation. The latest sample weighs an eighth, or more at first.
class Estimate {
public:
    void add(double sample) {
        samples_ = std::min(samples_ + 1, memory);
        if (samples_ > 1) deviation_ += (std::abs(sample - mean_) - deviation_) / samples_;
        mean_ += (sample - mean_) / samples_;
    }

    [[nodiscard]] bool known() const { return samples_ > 0; }
    /// Both are 0 before the first sample.
    [[nodiscard]] double mean() const { return mean_; }
    [[nodiscard]] double deviation() const { return deviation_; }

private:
    static constexpr unsigned memory = 8;

    unsigned samples_ = 0;
    double mean_ = 0, deviation_ = 0;
};

}  // namespace millrace::scheduler
