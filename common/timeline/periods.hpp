#pragma once

#include <vector>

#include "common/timeline/log.hpp"

namespace millrace::timeline {

/// The half-open interval [begin_ms, end_ms).
struct Period {
    Millis begin_ms = 0, end_ms = 0;

    [[nodiscard]] Millis length_ms() const { return end_ms - begin_ms; }
};

/// A set of milliseconds. Operations take time by the size of the left operand and of the result.
class Periods {
public:
    Periods() = default;
    /// The union of periods in any order.
    explicit Periods(std::vector<Period> periods);

    /// In order; none is empty, and no two touch.
    [[nodiscard]] const std::vector<Period>& list() const { return list_; }
    [[nodiscard]] Millis total_ms() const;
    [[nodiscard]] Millis total_ms(Period within) const;

    Periods operator&(const Periods& other) const;
    Periods operator-(const Periods& other) const;
    Periods operator|(const Periods& other) const;

private:
    template <class Visit>
    void each_within(Period within, const Visit& visit) const;

    std::vector<Period> list_;
};

}  // namespace millrace::timeline
