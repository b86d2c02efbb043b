// Prints the scheduler's figures on simulated hosts.
#include <fmt/core.h>

#include "bench/simulator/host_model.hpp"

int main() {
    using namespace millrace::simulator;
    for (const unsigned slots : {1, 10, 30, 60}) {
        const Outcome outcome = simulate({.slots = slots, .ramp_up_s = 300, .measured_s = 1200});
        fmt::print("{:2} fixed slots: {:5.1f}% busy, synthesis takes {:.1f} s\n", slots, 100 * outcome.busy,
                   outcome.mean_synthesis_s);
    }
}
