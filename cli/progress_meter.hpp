#pragma once

#include <chrono>
#include <functional>

#include "common/base/progress_line.hpp"
#include "common/protocol/types.hpp"

namespace millrace::cli {

/// Shows a job's stage and the time so far, on a terminal.
class ProgressMeter {
public:
    /// The callback that draws the meter. Empty unless standard error is a terminal, so that progress is not polled.
    std::function<void(const protocol::Progress&)> drawer();
    void clear() { line_.show(""); }
    /// Writes whole lines to standard error, in the meter's place.
    void print(const std::string& lines) {
        clear();
        std::fputs(lines.c_str(), stderr);
    }

private:
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    ProgressLine line_;
};

}  // namespace millrace::cli
