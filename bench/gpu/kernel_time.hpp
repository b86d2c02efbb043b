#pragma once

#include <string_view>

namespace millrace::bench {

/// The sum of the phases with this name. `phases` holds `PhaseTime`s or `protocol::Timing`s.
template <class Phases>
double phase_ms(const Phases& phases, std::string_view name) {
    double ms = 0;
    for (const auto& phase : phases) ms += phase.name == name ? phase.ms : 0;
    return ms;
}

/// The time that a GPU spent in a partition's kernels, by our own events.
template <class Phases>
double kernel_ms(const Phases& phases) {
    double ms = 0;
    for (const char* name : {"unpack", "ntt", "msm_witness", "msm_h"}) ms += phase_ms(phases, name);
    return ms;
}

}  // namespace millrace::bench
