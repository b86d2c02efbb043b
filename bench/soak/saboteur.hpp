#pragma once

#include <map>
#include <random>

#include "bench/soak/cluster.hpp"

namespace millrace::soak {

inline constexpr std::chrono::seconds stall_timeout{2};

/// Kills and stops a cluster's processes at random.
class Saboteur {
public:
    Saboteur(Cluster& cluster, std::uint64_t seed) : cluster_(cluster), random_(seed) {}

    /// False if it drew a victim that is stopped already. Unless `may_kill_any`, `up` and the coordinator are only
    /// stopped.
    bool strike(bool may_kill_any);
    /// Continues those whose time is up, and returns whether any is still stopped.
    bool tend();
    void print_tally() const;

private:
    Cluster& cluster_;
    std::mt19937_64 random_;
    std::map<pid_t, Clock::time_point> stopped_until_;
    struct Tally {
        unsigned kills = 0, short_stops = 0, long_stops = 0;
    };
    std::map<std::string, Tally> tallies_;
};

}  // namespace millrace::soak
