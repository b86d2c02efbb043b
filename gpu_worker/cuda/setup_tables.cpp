#include "gpu_worker/cuda/setup_tables.hpp"

#include <algorithm>
#include <cmath>

#include "gpu_worker/cuda/windows.hpp"

namespace millrace::cuda {
namespace {

/// A table takes memory, and time to load, so it must save this much over the longer ones.
constexpr std::uint64_t min_table_saving_percent = 4;

std::uint64_t dense_cost(const Windows& windows, std::uint64_t length) { return cost(windows, {length, length}); }

Windows windows_for_length(std::uint32_t field_bits, std::uint32_t length, std::uint32_t multiples,
                           const Tuning& tuning) {
    Windows best = split_into_windows(field_bits, 2, multiples);
    for (std::uint32_t bits = 3; bits <= tuning.max_window_bits; ++bits) {
        const Windows windows = split_into_windows(field_bits, bits, multiples);
        if (dense_cost(windows, length) < dense_cost(best, length)) best = windows;
    }
    return best;
}

}  // namespace

SetupTables::SetupTables(std::uint32_t field_bits, std::uint32_t points, std::uint32_t max_multiples,
                         const Tuning& tuning, std::uint32_t slice_points)
    : points_(points),
      slice_points_(slice_points),
      longest_(slice_points > 0 ? slice_points : points),
      cuts_(std::bit_width(longest_ - 1) + 1) {
    MILLRACE_CHECK(points > 0 && tuning.max_window_bits <= 24 && tuning.max_setup_multiples <= 64);
    for (std::size_t log_length = cuts_.size(); log_length-- > 0;) {
        const std::uint32_t length = std::min(1U << log_length, longest_);
        // A cut serves lengths from half of this one on. One that suited the longest would double the buckets' memory.
        const std::uint32_t middle = length - length / 4;
        std::uint64_t least_cost = ~std::uint64_t{0};
        const auto consider = [&](std::uint32_t multiples, std::uint64_t first_base) {
            const Windows windows = windows_for_length(field_bits, middle, multiples, tuning);
            if (dense_cost(windows, middle) >= least_cost) return;
            least_cost = dense_cost(windows, middle);
            cuts_[log_length] = {windows, first_base};
        };
        for (const Table& table : tables_) consider(table.multiples, table.first_base);

        if (slice_points > 0 && !tables_.empty()) continue;
        if (!tables_.empty()) least_cost = least_cost * (100 - min_table_saving_percent) / 100;
        const std::uint32_t covered = slice_points > 0 ? points : length;
        const std::uint32_t limit = covered > tuning.short_table_points ? max_multiples : tuning.max_setup_multiples;
        for (std::uint32_t multiples = 1; multiples <= limit; ++multiples) consider(multiples, bases_);
        if (cuts_[log_length].first_base != bases_) continue;
        tables_.push_back({covered, cuts_[log_length].windows.multiples, bases_});
        bases_ += std::uint64_t{covered} * tables_.back().multiples;
    }
}

std::vector<std::uint32_t> SetupTables::extreme_lengths(std::uint64_t max_length) const {
    const auto longest = static_cast<std::uint32_t>(std::min<std::uint64_t>(max_length, longest_));
    std::vector<std::uint32_t> lengths{longest};
    for (std::uint32_t length = 1; length < longest; length *= 2) lengths.insert(lengths.end(), {length, length + 1});
    return lengths;
}

std::uint64_t SetupTables::most_for_several(const BatchSize& limit, const Need& need) const {
    const std::vector<std::uint32_t> lengths = extreme_lengths(limit.scalars);
    const auto need_of = [&](std::uint32_t length) { return static_cast<double>(need(cut(length).windows, length)); };
    // At any rate for each scalar, no batch needs more than its scalars at that rate, and for each polynomial the most
    // by which one can exceed it.
    const auto bound_at = [&](double rate) {
        double excess = 0;
        for (const std::uint32_t length : lengths) excess = std::max(excess, need_of(length) - rate * length);
        return rate * static_cast<double>(limit.scalars) + excess * static_cast<double>(limit.polynomials);
    };
    double bound = bound_at(0);
    for (const std::uint32_t length : lengths) bound = std::min(bound, bound_at(need_of(length) / length));
    return static_cast<std::uint64_t>(std::ceil(bound));
}

std::uint64_t SetupTables::most_for_one(const Need& need) const {
    std::uint64_t most = 0;
    for (const std::uint32_t length : extreme_lengths(points_))
        most = std::max(most, need(cut(length).windows, length));
    return most;
}

}  // namespace millrace::cuda
