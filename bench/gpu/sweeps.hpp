#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

// A tuning is text for `with_values`, such as "waves=4,sort_bins=1024". The empty one is the defaults.
namespace millrace::bench {

/// Each of `tunings` with each value of a `sweep` such as "waves=1,2,4".
inline std::vector<std::string> with_sweep(const std::vector<std::string>& tunings, std::string_view sweep) {
    const std::size_t equals = sweep.find('=');
    if (equals == 0 || equals == std::string_view::npos || equals + 1 == sweep.size())
        fail(Fault::input, "--sweep takes a name and values, such as waves=1,2,4, not '{}'", printable(sweep));
    std::vector<std::string> combined;
    for (const std::string& tuning : tunings) {
        for (std::string_view rest = sweep.substr(equals + 1); !rest.empty();) {
            const std::string_view value = rest.substr(0, rest.find(','));
            rest.remove_prefix(std::min(rest.size(), value.size() + 1));
            combined.push_back(
                fmt::format("{}{}{}={}", tuning, tuning.empty() ? "" : ",", sweep.substr(0, equals), value));
        }
    }
    return combined;
}

inline std::string tuning_label(const std::string& tuning) { return tuning.empty() ? "default tuning" : tuning; }

}  // namespace millrace::bench
