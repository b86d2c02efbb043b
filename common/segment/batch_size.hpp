#pragma once

#include <cstdint>
#include "common/circuit/kzg_parts.hpp"

namespace millrace {

struct BatchSize {
    std::uint64_t polynomials = 0, scalars = 0;

    friend BatchSize operator+(const BatchSize& left, const BatchSize& right) {
        return {left.polynomials + right.polynomials, left.scalars + right.scalars};
    }
};

/// The most that a batch holds, unless it is a single polynomial.
inline constexpr BatchSize full_batch{.polynomials = 1 << 14, .scalars = 1 << 20};
/// How many jobs' batches may be merged into one.
inline constexpr std::uint64_t max_merged_batches = 128;
/// The longest polynomial, whatever the setup.
inline constexpr std::uint64_t max_polynomial_scalars = std::uint64_t{1} << 28;

/// A batch that asks for proofs is smaller, since a worker holds it in several forms, and takes far longer over it.
inline constexpr std::uint64_t proof_batch_scalars = 1 << 17;

constexpr bool is_within_limits(const BatchSize& size, KzgParts parts = {}) {
    return size.polynomials == 1 ? size.scalars <= max_polynomial_scalars
                                 : size.polynomials <= full_batch.polynomials &&
                                       size.scalars <= (parts.any() ? proof_batch_scalars : full_batch.scalars);
}

/// How many segments of `segment_bytes` hold such a batch, even one that was merged from several.
std::uint64_t batch_segments(const BatchSize& size, std::uint64_t segment_bytes);

}  // namespace millrace
