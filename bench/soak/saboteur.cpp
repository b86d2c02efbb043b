#include "bench/soak/saboteur.hpp"

#include <csignal>

namespace millrace::soak {

bool Saboteur::strike(bool may_kill_any) {
    using namespace std::chrono_literals;
    const std::vector<Member> members = cluster_.members();
    const Member& victim = members[random_() % members.size()];
    if (stopped_until_.contains(victim.pid)) return false;

    const bool is_worker = victim.role == "millrace-synth" || victim.role == "millrace-gpu";
    const auto percent = random_() % 100;
    Tally& tally = tallies_[victim.role];
    if (percent < 50 && (is_worker || may_kill_any)) {
        cluster_.signal(victim.pid, SIGKILL);
        ++tally.kills;
        return true;
    }
    const bool outlasts_timeout = percent >= 93;
    cluster_.signal(victim.pid, SIGSTOP);
    stopped_until_[victim.pid] = Clock::now() + (outlasts_timeout ? 2 * stall_timeout : 0s) + random_() % 200 * 1ms;
    ++(outlasts_timeout ? tally.long_stops : tally.short_stops);
    return true;
}

bool Saboteur::tend() {
    std::erase_if(stopped_until_, [this](const auto& stop) {
        const bool is_due = Clock::now() >= stop.second;
        if (is_due) cluster_.signal(stop.first, SIGCONT);
        return is_due;
    });
    return !stopped_until_.empty();
}

void Saboteur::print_tally() const {
    for (const auto& [role, tally] : tallies_) {
        fmt::print("{:<21} {} kills, {} short stops, {} stops past the stall timeout\n", role, tally.kills,
                   tally.short_stops, tally.long_stops);
    }
}

}  // namespace millrace::soak
