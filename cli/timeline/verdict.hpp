#pragma once

#include <string>

#include "common/timeline/analysis.hpp"

namespace millrace::timeline {

struct Verdict {
    /// A cause's name, "host", "device", or "none" if no partition finished.
    std::string bottleneck;
    /// Sentences for people.
    std::string finding, advice;
};

/// What cost the devices the most time, or the devices themselves if they lost under 2% of it.
Verdict judge(const Analysis& analysis);

/// A sentence for each kind of line that was left out of the figures, and for restarts.
std::vector<std::string> caveats(const Analysis& analysis);

}  // namespace millrace::timeline
