#include "gpu_worker/derivation/row_offsets.hpp"

#include <algorithm>
#include <optional>

#include "common/segment/block_builder.hpp"

namespace millrace {
namespace {

using Entries = std::span<const Matrices::Entry>;

bool is_constant(const Matrices::Entry& entry) { return entry.wire == 0; }

/// Nothing unless it fits a byte.
std::optional<std::int8_t> constant_term(const Matrices& matrices, Entries line) {
    __int128_t sum = 0;
    for (const Matrices::Entry& entry : line) {
        if (!is_constant(entry)) continue;
        const std::int64_t coefficient = matrices.small_coefficients()[entry.coefficient];
        if (coefficient == Matrices::not_small) return std::nullopt;
        sum += coefficient;
    }
    if (sum < -BlockBuilder::max_narrow || sum > BlockBuilder::max_narrow) return std::nullopt;
    return static_cast<std::int8_t>(sum);
}

}  // namespace

void choose_row_offsets(const Matrices& matrices, std::span<std::int8_t> offsets) {
    const std::span a = offsets.first(offsets.size() / 2), b = offsets.last(offsets.size() / 2);
    for (std::uint64_t row = 0; row < matrices.rows(); ++row) {
        a[row] = constant_term(matrices, matrices.line(2 * row)).value_or(0);
        b[row] = constant_term(matrices, matrices.line(2 * row + 1)).value_or(0);
    }
    // Each side that has any offsets costs two FFTs of points, which a few rows do not repay.
    for (const std::span side : {a, b}) {
        const std::size_t zeros = std::count(side.begin(), side.end(), 0);
        if (side.size() - zeros < side.size() / 32) std::fill(side.begin(), side.end(), 0);
    }
}

bool is_always(const Matrices& matrices, std::uint64_t line, std::int8_t offset) {
    const Entries entries = line < 2 * matrices.rows() ? matrices.line(line) : Entries();
    return std::all_of(entries.begin(), entries.end(), is_constant) && constant_term(matrices, entries) == offset;
}

}  // namespace millrace
