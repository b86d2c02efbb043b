#include "common/timeline/periods.hpp"

#include <algorithm>

namespace millrace::timeline {

Periods::Periods(std::vector<Period> periods) {
    std::sort(periods.begin(), periods.end(),
              [](const Period& left, const Period& right) { return left.begin_ms < right.begin_ms; });
    for (const Period& period : periods) {
        if (period.length_ms() <= 0) continue;
        if (list_.empty() || period.begin_ms > list_.back().end_ms) list_.push_back(period);
        list_.back().end_ms = std::max(list_.back().end_ms, period.end_ms);
    }
}

template <class Visit>
void Periods::each_within(Period within, const Visit& visit) const {
    auto next = std::partition_point(list_.begin(), list_.end(),
                                     [&](const Period& each) { return each.end_ms <= within.begin_ms; });
    for (; next != list_.end() && next->begin_ms < within.end_ms; ++next) {
        visit(Period{std::max(next->begin_ms, within.begin_ms), std::min(next->end_ms, within.end_ms)});
    }
}

Millis Periods::total_ms() const {
    Millis total = 0;
    for (const Period& period : list_) total += period.length_ms();
    return total;
}

Millis Periods::total_ms(Period within) const {
    Millis total = 0;
    each_within(within, [&](Period part) { total += part.length_ms(); });
    return total;
}

Periods Periods::operator&(const Periods& other) const {
    Periods both;
    for (const Period& period : list_) other.each_within(period, [&](Period part) { both.list_.push_back(part); });
    return both;
}

Periods Periods::operator-(const Periods& other) const {
    Periods rest;
    for (const Period& period : list_) {
        Millis from_ms = period.begin_ms;
        other.each_within(period, [&](Period hole) {
            if (hole.begin_ms > from_ms) rest.list_.push_back({from_ms, hole.begin_ms});
            from_ms = hole.end_ms;
        });
        if (period.end_ms > from_ms) rest.list_.push_back({from_ms, period.end_ms});
    }
    return rest;
}

Periods Periods::operator|(const Periods& other) const {
    std::vector<Period> all = list_;
    all.insert(all.end(), other.list_.begin(), other.list_.end());
    return Periods(std::move(all));
}

}  // namespace millrace::timeline
