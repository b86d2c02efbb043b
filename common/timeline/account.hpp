#pragma once

#include <deque>
#include <numeric>
#include <optional>

#include "common/timeline/causes.hpp"

namespace millrace::timeline {

struct TimeUse {
    /// Kernel time is part of busy time.
    Millis busy_ms = 0, kernel_ms = 0;
    ByCause<Millis> idle_ms{};

    [[nodiscard]] Millis all_ms() const { return std::accumulate(idle_ms.begin(), idle_ms.end(), busy_ms); }
};

/// What the rest of the host was doing.
struct Surroundings {
    /// When some job had partitions yet to be synthesised.
    Periods demand;
    Periods short_of_memory, loading_key;
};

/// Where one device's time has gone. Each millisecond is settled once, so the totals only rise.
class DeviceAccount {
public:
    /// How far back `recent` reaches.
    static constexpr Millis memory_ms = 600'000;

    explicit DeviceAccount(Millis begin_ms) : settled_ms_(begin_ms) {}

    /// Settles the time up to `ms`, by the rules of `CauseFinder`. What is learnt about that time later is ignored.
    void settle(Millis ms, const Surroundings& host);
    [[nodiscard]] Millis settled_ms() const { return settled_ms_; }

    /// The settled time in each of `columns` stretches.
    [[nodiscard]] std::vector<TimeUse> recent(Millis begin_ms, Millis column_ms, std::size_t columns) const;

    /// What is known and not yet settled. `fed` is when a synthesised partition was on its way here, and `lost` when
    /// the device was out of service, or had a partition that it never finished.
    std::vector<Period> busy, kernels, fed, key_loads, lost;
    TimeUse total;
    std::uint64_t partitions = 0;

private:
    struct Stretch {
        Period period;
        bool is_kernel = false;
        /// Empty while busy.
        std::optional<Cause> cause;

        void count(TimeUse& use, Millis ms) const;
    };

    Millis settled_ms_;
    /// In order, with no holes.
    std::deque<Stretch> stretches_;
};

/// Returns the union of `periods`, and removes from them whatever lies before `ms`.
Periods take_until(std::vector<Period>& periods, Millis ms);

}  // namespace millrace::timeline
