#include "common/timeline/account.hpp"

#include <algorithm>
#include <utility>

namespace millrace::timeline {

Periods take_until(std::vector<Period>& periods, Millis ms) {
    Periods all(std::exchange(periods, {}));
    for (const Period& period : all.list()) {
        if (period.end_ms > ms) periods.push_back({std::max(period.begin_ms, ms), period.end_ms});
    }
    return all;
}

void DeviceAccount::Stretch::count(TimeUse& use, Millis ms) const {
    (cause ? use.idle_ms[static_cast<std::size_t>(*cause)] : use.busy_ms) += ms;
    if (is_kernel) use.kernel_ms += ms;
}

void DeviceAccount::settle(Millis ms, const Surroundings& host) {
    if (ms <= settled_ms_) return;
    const Periods all(std::vector<Period>{{std::exchange(settled_ms_, ms), ms}});
    const Periods held = all & take_until(busy, ms), supplied = all & take_until(fed, ms), wanted = all & host.demand;
    const Periods loading = take_until(key_loads, ms) | (all & host.loading_key);

    Periods left = all;
    std::vector<Stretch> settled;
    const auto claim = [&](const Periods& periods, std::optional<Cause> cause, bool is_kernel = false) {
        const Periods claimed = left & periods;
        for (const Period& period : claimed.list()) settled.push_back({period, is_kernel, cause});
        left = left - claimed;
    };
    claim(held & take_until(kernels, ms), std::nullopt, true);
    claim(held, std::nullopt);
    claim(take_until(lost, ms), Cause::unknown);
    claim((wanted | supplied) & loading, Cause::key_load);
    claim(supplied, Cause::upload);
    claim(wanted & host.short_of_memory, Cause::memory);
    claim(wanted, Cause::synthesis);
    claim(all, Cause::no_jobs);

    std::sort(settled.begin(), settled.end(),
              [](const Stretch& one, const Stretch& other) { return one.period.begin_ms < other.period.begin_ms; });
    for (const Stretch& stretch : settled) {
        stretch.count(total, stretch.period.length_ms());
        stretches_.push_back(stretch);
    }
    while (stretches_.front().period.end_ms < ms - memory_ms) stretches_.pop_front();
}

std::vector<TimeUse> DeviceAccount::recent(Millis begin_ms, Millis column_ms, std::size_t columns) const {
    std::vector<TimeUse> uses(columns);
    const Millis end_ms = begin_ms + column_ms * static_cast<Millis>(columns);
    for (const Stretch& stretch : stretches_) {
        const Millis last_ms = std::min(stretch.period.end_ms, end_ms);
        for (Millis ms = std::max(stretch.period.begin_ms, begin_ms); ms < last_ms;) {
            const Millis column = (ms - begin_ms) / column_ms;
            const Millis next_ms = std::min(last_ms, begin_ms + (column + 1) * column_ms);
            stretch.count(uses[column], next_ms - ms);
            ms = next_ms;
        }
    }
    return uses;
}

}  // namespace millrace::timeline
