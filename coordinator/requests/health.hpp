#pragma once

#include <map>

#include "common/protocol/status.hpp"

namespace millrace::coordinator {

/// What a judgement needs besides the status itself.
struct HealthFacts {
    /// How many workers the plan has.
    unsigned gpu_workers = 0, synth_workers = 0;
    /// Why the configuration file was last refused, and by name why declared circuits did not load.
    std::string config_error;
    std::map<std::string, std::string> circuit_errors;
    std::int64_t now_ms = 0;
};

/// Everything that is wrong, the fatal problems first. A pure function.
std::vector<protocol::Problem> find_problems(const protocol::Status& status, const HealthFacts& facts);

}  // namespace millrace::coordinator
