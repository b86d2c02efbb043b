// Prints the scheduler's figures on simulated hosts: the calibration, then pacing against the best fixed setting.
#include <fmt/core.h>

#include <algorithm>

#include "bench/simulator/host_model.hpp"

int main() {
    using namespace millrace;
    using namespace millrace::simulator;
    for (const unsigned slots : {1, 10, 30, 60}) {
        const Outcome outcome = simulate({.slots = slots, .ramp_up_s = 300, .measured_s = 1200});
        fmt::print("{:2} fixed slots: {:5.1f}% busy, synthesis takes {:.1f} s\n", slots, 100 * outcome.busy,
                   outcome.mean_synthesis_s);
    }

    constexpr unsigned seeds = 10;
    fmt::print("\nPaced: the mean and the worst of {} seeds. Best fixed: the mean of the same seeds.\n", seeds);
    fmt::print("{:48} {:>6} {:>6} {:>12} {:>8} {:>8} {:>8} {:>9} {:>9}\n", "host", "busy", "worst", "best fixed",
               "running", "waiting", "crossed", "peak GiB", "unpinned");
    for (auto [name, scenario] : standard_scenarios()) {
        const unsigned slots = best_fixed_setting(scenario).slots;
        Outcome sum;
        double worst = 1, fixed = 0;
        for (scenario.seed = 1; scenario.seed <= seeds; ++scenario.seed) {
            scenario.slots = slots;
            fixed += simulate(scenario).busy;
            scenario.slots = 0;
            const Outcome paced = simulate(scenario);
            worst = std::min(worst, paced.busy);
            sum.busy += paced.busy;
            sum.mean_synthesising += paced.mean_synthesising;
            sum.mean_waiting += paced.mean_waiting;
            sum.crossed += paced.crossed;
            sum.destroyed_segments += paced.destroyed_segments;
            sum.peak_bytes = std::max(sum.peak_bytes, paced.peak_bytes);
        }
        fmt::print("{:48} {:5.1f}% {:5.1f}% {:6.1f}% ({:2}) {:8.1f} {:8.1f} {:7.1f}% {:9} {:9}\n", name,
                   100 * sum.busy / seeds, 100 * worst, 100 * fixed / seeds, slots, sum.mean_synthesising / seeds,
                   sum.mean_waiting / seeds, 100 * sum.crossed / seeds, sum.peak_bytes / gibibyte,
                   sum.destroyed_segments / seeds);
    }
}
