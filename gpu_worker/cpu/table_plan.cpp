#include "gpu_worker/cpu/table_plan.hpp"

#include <limits>

#include "gpu_worker/cpu/sorted_digits.hpp"

namespace millrace {
namespace {

unsigned window_count_for(unsigned width) { return (TablePlan::scalar_bits + width - 1) / width; }

unsigned best_width(std::size_t bases) {
    constexpr unsigned max_width = 22;
    const auto additions = [&](unsigned width) {
        return bases * window_count_for(width) + (std::size_t{5} << width) / 8;
    };
    unsigned best = 4;
    for (unsigned width = best; width <= max_width; ++width) {
        if (additions(width) < additions(best)) best = width;
    }
    return best;
}

}  // namespace

std::uint64_t TablePlan::bytes(std::size_t point_bytes) const {
    return wide_bases.size() * window_count * (point_bytes + sizeof(Digit)) +
           group_count() * subsets_per_group * point_bytes +
           (wide_bases.size() + bit_bases.size()) * sizeof(std::uint32_t) + covered_bits.size();
}

TablePlan plan_tables(std::span<const std::uint32_t> scalar_of_base, std::span<const std::uint8_t> bit_lengths,
                      std::size_t point_bytes, std::uint64_t max_bytes, std::size_t min_bases) {
    constexpr unsigned min_wide_bits = 128;
    TablePlan plan;
    plan.covered_bits.resize(scalar_of_base.size());
    std::size_t ones = 0;
    for (std::uint32_t base = 0; base < scalar_of_base.size(); ++base) {
        const unsigned bits = bit_lengths[scalar_of_base[base]];
        if (bits >= min_wide_bits) plan.wide_bases.push_back(base);
        if (bits <= 1) plan.bit_bases.push_back(base);
        ones += bits == 1 ? 1 : 0;
    }
    plan.width = best_width(plan.wide_bases.size());
    plan.window_count = window_count_for(plan.width);
    plan.bit_bases.resize(plan.group_count() * TablePlan::group_size);

    // Where ones are rare, a group seldom holds two.
    if (ones < min_bases || ones < plan.group_count()) plan.bit_bases = {};
    if (plan.wide_bases.size() < min_bases || plan.bytes(point_bytes) > max_bytes ||
        plan.wide_bases.size() * plan.window_count > std::numeric_limits<std::uint32_t>::max()) {
        plan.wide_bases = {};
    }
    if (plan.bytes(point_bytes) > max_bytes) plan.bit_bases = {};
    plan.wide_bases.shrink_to_fit();
    plan.bit_bases.shrink_to_fit();

    for (const std::uint32_t base : plan.wide_bases) plan.covered_bits[base] = TablePlan::scalar_bits;
    for (const std::uint32_t base : plan.bit_bases) plan.covered_bits[base] = 1;
    return plan;
}

}  // namespace millrace
