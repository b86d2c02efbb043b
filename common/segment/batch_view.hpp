#pragma once

#include <span>
#include <vector>

#include "common/algebra/bigint.hpp"
#include "common/circuit/kzg_parts.hpp"
#include "common/segment/batch_size.hpp"

namespace millrace {

/// Polynomials as they lie in segments, for one MSM. Its size `is_within_limits`.
struct BatchView {
    /// One for each polynomial, and at least one. None is zero.
    std::vector<std::uint32_t> lengths;
    /// The scalars of all polynomials in order, plain and little-endian, cut anywhere. No piece is empty or straddles
    /// segments. A writer may still change them, so a reader must stay safe on any value.
    std::vector<std::span<const Scalar>> pieces;
    /// Whether the results are to be checked.
    bool check = false;
    /// Back ends ignore these. For openings, there is a point for each polynomial.
    KzgParts parts;
    std::vector<Scalar> points;

    [[nodiscard]] BatchSize size() const {
        BatchSize size{.polynomials = lengths.size()};
        for (const std::uint32_t length : lengths) size.scalars += length;
        return size;
    }
};

}  // namespace millrace
