#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace millrace {

/// Which of an MSM's bases get which table. A circuit's wires keep their sizes from one witness to the next, so
/// one witness tells which are worth the memory. Any other witness still gets the right sum.
struct TablePlan {
    static constexpr unsigned group_size = 4, subsets_per_group = (1 << group_size) - 1;
    /// Signed digits need one bit more than a magnitude has.
    static constexpr unsigned scalar_bits = 255;

    /// These get a multiple for each window, so that all windows share one set of buckets and can be wider.
    std::vector<std::uint32_t> wide_bases;
    unsigned width = 0, window_count = 0;

    /// These, whose scalars were 0 or 1, get the sum of every subset of each `group_size`.
    std::vector<std::uint32_t> bit_bases;

    /// For each base, the longest scalar that a table takes care of.
    std::vector<std::uint8_t> covered_bits;

    [[nodiscard]] std::size_t group_count() const { return bit_bases.size() / group_size; }
    [[nodiscard]] bool empty() const { return wide_bases.empty() && bit_bases.empty(); }

    /// Of the plan, the tables, and the sorted digits that a sum over them needs.
    [[nodiscard]] std::uint64_t bytes(std::size_t point_bytes) const;
};

/// The plan for scalars like these. A table is left out if it would serve fewer than `min_bases` non-zero scalars,
/// or does not fit into `max_bytes`.
TablePlan plan_tables(std::span<const std::uint32_t> scalar_of_base, std::span<const std::uint8_t> bit_lengths,
                      std::size_t point_bytes, std::uint64_t max_bytes, std::size_t min_bases = 1024);

}  // namespace millrace
