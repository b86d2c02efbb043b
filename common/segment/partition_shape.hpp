#pragma once

#include <cstdint>

namespace millrace {

enum class VectorForm : std::uint8_t {
    packed,  ///< The witness, a and b, each block packed unless plain is smaller. c is derived.
    plain,   ///< The witness, a, b and c at 32 bytes an element.
};

struct PartitionShape {
    std::uint64_t wires = 0;
    /// The size of a, b and c. The domain's size is a bound on it, good enough for a lease.
    std::uint64_t rows = 0;
    VectorForm form = VectorForm::packed;
};

/// Stamped on each segment, so that a reader never takes another attempt's data for its own.
struct SegmentTag {
    std::uint64_t epoch = 0;
    /// Any number that tells this partition from the others of the epoch.
    std::uint64_t partition = 0;
    std::uint32_t attempt = 0;

    friend bool operator==(const SegmentTag&, const SegmentTag&) = default;
};

struct SegmentUsage {
    /// The first this many segments of the lease hold the partition; the rest are untouched.
    std::uint64_t segments = 0;
    std::uint64_t bytes = 0;
};

/// The smallest segment: whole pages that hold the headers and one plain block.
inline constexpr std::uint64_t min_segment_bytes = 132 * 1024;

/// How many segments of `segment_bytes` hold this shape, whatever its values and in whatever order its blocks come.
std::uint64_t worst_case_segments(const PartitionShape& shape, std::uint64_t segment_bytes);

/// Like `worst_case_segments`, for packed vectors in which at most `wide_values` are too large for a byte.
std::uint64_t packed_segments(const PartitionShape& shape, std::uint64_t wide_values, std::uint64_t segment_bytes);

/// The size of a single segment that holds the worst case, in whole pages and at least `min_segment_bytes`.
std::uint64_t worst_case_bytes(const PartitionShape& shape);

}  // namespace millrace
