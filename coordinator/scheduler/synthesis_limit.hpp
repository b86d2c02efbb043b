#pragma once

#include <map>
#include <optional>

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// How many syntheses may run at once on one node. Past some number they only slow each other, and that number depends
/// on the host and the circuit, so it is found by trial. The limit stays on one rung of a ladder for a round of
/// syntheses, and then moves if a neighbouring rung finished more of them each second, or has yet to be tried.
class SynthesisLimit {
public:
    enum class Reason : std::uint8_t { starved, synthesis, upload };

    /// A quarter of the processes at first, but at least two; never more than there are.
    [[nodiscard]] unsigned value(unsigned processes) const;

    /// Records that a device will idle because the limit held back a synthesis. Only this lets the limit rise.
    void note_starved() { round_.starved = true; }

    /// `stalled`: the upload was much slower than it can be, and held up a device that had work waiting.
    void record_upload(bool stalled);

    /// `concurrency` is the mean number running, this one included. Returns why the limit changed, if it did.
    std::optional<Reason> record_synthesis(CircuitId circuit, double concurrency, double ms, unsigned processes);

private:
    /// Sums over syntheses that ran with the limit reached, so that their quotient is a rate.
    struct Sums {
        double count = 0, concurrency = 0, ms = 0;
    };
    struct Trial {
        std::map<CircuitId, Sums> circuits;
        std::uint64_t last_round = 0;
    };
    struct Round {
        unsigned syntheses = 0, at_limit = 0, uploads = 0, stalled_uploads = 0;
        double concurrency = 0;
        bool starved = false;
    };

    [[nodiscard]] unsigned rung(unsigned processes) const;
    [[nodiscard]] std::optional<double> gain(unsigned from, unsigned to) const;
    std::optional<Reason> move(unsigned processes);

    std::optional<unsigned> rung_;
    std::map<unsigned, Trial> trials_;
    Round round_;
    std::uint64_t rounds_ = 0;
};

}  // namespace millrace::scheduler
