#pragma once

#include <cstdint>

#include "common/algebra/target.hpp"

namespace millrace::cuda {

/// How scalars are cut into signed digits. Widths differ by at most one bit and add up to the field's bits exactly,
/// so the top window is no more crowded than the others.
struct Windows {
    std::uint32_t count;
    /// The width of the first `full_count` windows; the rest have one bit less.
    std::uint32_t bits;
    std::uint32_t full_count;
    /// With precomputed multiples of the bases, a scalar is first cut into this many equal pieces. The windows then
    /// cover one piece, and all of the pieces share their buckets.
    std::uint32_t multiples = 1;

    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t digits() const { return count * multiples; }

    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t width(std::uint32_t window) const {
        return window < full_count ? bits : bits - 1;
    }

    /// Every window has 2^bucket_bits buckets. Bucket j is for the digits j + 1 and -(j + 1).
    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t bucket_bits() const { return bits - 1; }
    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t buckets() const { return count << bucket_bits(); }
};

inline constexpr std::uint32_t no_bucket = ~std::uint32_t{0};

/// One base to add to one bucket.
struct alignas(8) Entry {
    std::uint32_t bucket;
    /// Twice the base's index within its chunk, plus one if it is subtracted. A base's multiples are adjacent.
    std::uint32_t term;
};

/// Entries in device memory, those of a bucket next to each other. Only the device knows how many there are.
struct BucketList {
    Entry* entries;
    std::uint32_t* size;
};

/// How many sets of bases one launch can take: A, L and B1.
inline constexpr std::uint32_t max_sets = 3;

}  // namespace millrace::cuda
