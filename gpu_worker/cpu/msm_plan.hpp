#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace millrace {

/// Bases whose scalars have about the same length, and so suit the same windows.
struct TermClass {
    /// Indices of bases, ascending.
    std::span<const std::uint32_t> bases;
    unsigned max_bits = 0;
};

/// Scalars of up to 8 bits (nearly all of a bit-heavy witness), of up to 64, and the rest. Zeros are in none.
using TermClasses = std::array<TermClass, 3>;

/// Sorts bases by the length of their scalars, `bit_lengths[scalar_of_base[i]]`, leaving out those no longer than
/// `covered_bits[i]`, unless that is empty. The result points into `memory`, which has room for every base.
TermClasses classify_terms(std::span<const std::uint32_t> scalar_of_base, std::span<const std::uint8_t> bit_lengths,
                           std::span<const std::uint8_t> covered_bits, std::span<std::uint32_t> memory);

/// One thread's piece of an MSM: one window of some bases.
struct Window {
    std::span<const std::uint32_t> bases;
    unsigned first_bit;
    unsigned width;

    /// In affine additions.
    [[nodiscard]] double cost() const;
};

/// Windows that cover every term at the least cost, given that none may take more than `max_bases` bases.
/// Higher bits come first.
std::vector<Window> plan_windows(const TermClasses& classes, std::size_t max_bases);

}  // namespace millrace
