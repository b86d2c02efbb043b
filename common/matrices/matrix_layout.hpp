#pragma once

#include <cstdint>

#include "common/matrices/matrices.hpp"

namespace millrace {

/// The start of a matrices file. The arrays follow it in the order of their offsets; the dictionary comes last,
/// because its size is known last.
struct MatrixLayout {
    /// "millcsr1", as little-endian text.
    static constexpr std::uint64_t current_magic = 0x317273636c6c696d;

    std::uint64_t magic = current_magic;
    KeyHeader key;
    std::uint64_t rows = 0;
    std::uint64_t coefficients = 0;

    [[nodiscard]] std::uint64_t line_start_count() const { return 2 * rows + 1; }

    [[nodiscard]] static std::uint64_t line_starts_offset() { return aligned(sizeof(MatrixLayout)); }
    [[nodiscard]] std::uint64_t entries_offset() const {
        return aligned(line_starts_offset() + line_start_count() * sizeof(std::uint32_t));
    }
    [[nodiscard]] std::uint64_t coefficients_offset() const {
        return aligned(entries_offset() + key.matrix_entries * sizeof(Matrices::Entry));
    }
    [[nodiscard]] std::uint64_t small_coefficients_offset() const {
        return coefficients_offset() + coefficients * sizeof(Matrices::Coefficient);
    }
    [[nodiscard]] std::uint64_t size_bytes() const {
        return small_coefficients_offset() + coefficients * sizeof(std::int64_t);
    }

private:
    static std::uint64_t aligned(std::uint64_t offset) { return (offset + 63) / 64 * 64; }
};

}  // namespace millrace
