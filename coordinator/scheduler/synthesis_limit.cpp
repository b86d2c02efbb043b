#include "coordinator/scheduler/synthesis_limit.hpp"

#include <algorithm>
#include <cmath>

namespace millrace::scheduler {
namespace {

/// A neighbouring rung is tried again after this many rounds, since the work and the host change.
constexpr std::uint64_t rounds_remembered = 12;

/// 1, 2, ... 10, 12, 14, 16, 19, 22, 26, 31, 37: steps of a fifth, which stand out from the noise.
unsigned height(unsigned rung) {
    unsigned value = 1;
    for (; rung > 0; --rung) value += std::max(1U, value / 5);
    return value;
}

unsigned lowest_rung_reaching(double value) {
    unsigned rung = 0;
    while (height(rung) < value) ++rung;
    return rung;
}

}  // namespace

unsigned SynthesisLimit::rung(unsigned processes) const {
    return std::min(rung_.value_or(lowest_rung_reaching(std::max(2U, processes / 4))), lowest_rung_reaching(processes));
}

unsigned SynthesisLimit::value(unsigned processes) const { return std::min(height(rung(processes)), processes); }

void SynthesisLimit::record_upload(bool stalled) {
    ++round_.uploads;
    round_.stalled_uploads += stalled ? 1 : 0;
}

std::optional<SynthesisLimit::Reason> SynthesisLimit::record_synthesis(CircuitId circuit, double concurrency, double ms,
                                                                       unsigned processes) {
    const unsigned limit = value(processes);
    ++round_.syntheses;
    round_.concurrency += concurrency;
    // Syntheses that ran at another limit say little about this one.
    if (std::abs(concurrency - limit) <= 0.06 * limit && ms > 0) {
        Trial& trial = trials_[rung(processes)];
        Sums& sums = trial.circuits[circuit];
        sums = {sums.count + 1, sums.concurrency + concurrency, sums.ms + ms};
        trial.last_round = rounds_;
        ++round_.at_limit;
    }
    if (round_.syntheses < 2 * limit + 8) return std::nullopt;

    const auto reason = move(processes);
    round_ = {};
    ++rounds_;
    std::erase_if(trials_, [this](const auto& entry) { return entry.second.last_round + rounds_remembered < rounds_; });
    if (const auto trial = trials_.find(rung(processes)); trial != trials_.end()) {
        for (auto& [id, sums] : trial->second.circuits)
            sums = {sums.count * 0.75, sums.concurrency * 0.75, sums.ms * 0.75};
        std::erase_if(trial->second.circuits, [](const auto& entry) { return entry.second.count < 0.1; });
    }
    return reason;
}

/// The log of how much faster syntheses end on one rung than on another, over the circuits that both have seen.
std::optional<double> SynthesisLimit::gain(unsigned from, unsigned to) const {
    if (!trials_.contains(from) || !trials_.contains(to)) return std::nullopt;
    double total = 0, weight = 0;
    for (const auto& [circuit, before] : trials_.at(from).circuits) {
        const auto after = trials_.at(to).circuits.find(circuit);
        if (after == trials_.at(to).circuits.end()) continue;
        const double count = std::min(before.count, after->second.count);
        total += count * std::log(after->second.concurrency / after->second.ms * before.ms / before.concurrency);
        weight += count;
    }
    return weight >= 2 ? std::optional(total / weight) : std::nullopt;
}

std::optional<SynthesisLimit::Reason> SynthesisLimit::move(unsigned processes) {
    const unsigned here = rung(processes);
    const auto go = [&](unsigned to, Reason reason) {
        rung_ = to;
        return reason;
    };
    if (!round_.starved && 2 * round_.stalled_uploads > round_.uploads) {
        const unsigned in_use = std::min(here, lowest_rung_reaching(round_.concurrency / round_.syntheses));
        if (in_use > 0) return go(in_use - 1, Reason::upload);
    }

    const bool reached = 4 * round_.at_limit >= round_.syntheses;
    const auto below = here > 0 ? gain(here, here - 1) : std::nullopt, above = gain(here, here + 1);
    if (reached && below > 0.0) return go(here - 1, Reason::synthesis);
    const bool can_rise = height(here) < processes && (!reached || above.value_or(1) > 0);
    if (round_.starved && can_rise) return go(here + 1, Reason::starved);
    if (reached && round_.starved && here > 0 && !below) return go(here - 1, Reason::synthesis);
    return std::nullopt;
}

}  // namespace millrace::scheduler
