#pragma once

#include <string>

namespace millrace::cli {

struct TimelineOptions {
    /// A path, "-" for standard input, or empty to ask the running cluster.
    std::string log;
    bool json = false;
    /// Paths to write, if not empty.
    std::string html, perfetto;
};

int run_timeline(const TimelineOptions& options);

}  // namespace millrace::cli
