#pragma once

#include <bit>
#include <functional>
#include <vector>

#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// The multiples of a setup's bases that are stored, and the windows for each length of polynomial. Short polynomials
/// want narrow windows and so many multiples, but only of the first bases, so each table covers a prefix of the setup.
class SetupTables {
public:
    struct Table {
        std::uint32_t points;
        std::uint32_t multiples;
        /// Tables lie one after another, and in each a point's multiples are adjacent.
        std::uint64_t first_base;
    };

    struct Cut {
        Windows windows;
        std::uint64_t first_base;
    };

    /// Tables of more than `tuning.short_table_points` have at most `max_multiples`. A setup of slices has one table,
    /// of all its points.
    SetupTables(std::uint32_t field_bits, std::uint32_t points, std::uint32_t max_multiples, const Tuning& tuning,
                std::uint32_t slice_points = 0);

    /// Longest first.
    [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
    [[nodiscard]] std::uint32_t points() const { return points_; }
    /// Multiples included.
    [[nodiscard]] std::uint64_t bases() const { return bases_; }

    /// `length` is from 1 to `points()`.
    [[nodiscard]] const Cut& cut(std::uint32_t length) const { return cuts_[std::bit_width(length - 1)]; }

    /// The first base of the batch's polynomial of that number.
    [[nodiscard]] std::uint64_t first_base(const Cut& cut, std::size_t polynomial) const {
        return cut.first_base + polynomial * slice_points_ % points_ * cut.windows.multiples;
    }

    /// What one polynomial needs of something. For given windows it is constant, or proportional to the length.
    using Need = std::function<std::uint64_t(const Windows&, std::uint64_t length)>;

    /// A bound on the need of polynomials that together are within `limit`.
    [[nodiscard]] std::uint64_t most_for_several(const BatchSize& limit, const Need& need) const;
    [[nodiscard]] std::uint64_t most_for_one(const Need& need) const;

private:
    /// The shortest and the longest length of each cut, up to `max_length`.
    [[nodiscard]] std::vector<std::uint32_t> extreme_lengths(std::uint64_t max_length) const;

    std::uint32_t points_, slice_points_, longest_;
    std::uint64_t bases_ = 0;
    std::vector<Table> tables_;
    /// By the log of the length, rounded up.
    std::vector<Cut> cuts_;
};

}  // namespace millrace::cuda
