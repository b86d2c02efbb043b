#include "common/segment/partition_shape.hpp"

#include <algorithm>

#include "common/os/page.hpp"
#include "common/segment/layout.hpp"

namespace millrace {

std::uint64_t worst_case_bytes(const PartitionShape& shape) {
    std::uint64_t bytes = sizeof(layout::SegmentHeader) + layout::total_blocks(shape) * sizeof(layout::BlockHeader);
    for (const VectorId id : layout::all_vectors) bytes += layout::plain_bytes(layout::vector_size(shape, id));
    return std::max(layout::round_up(bytes, page_bytes), min_segment_bytes);
}

std::uint64_t worst_case_segments(const PartitionShape& shape, std::uint64_t segment_bytes) {
    MILLRACE_CHECK(segment_bytes >= min_segment_bytes);
    if (worst_case_bytes(shape) <= segment_bytes) return 1;
    // The writer leaves a segment only when a record does not fit, so each one left has at least this many.
    const std::uint64_t blocks_per_segment = (segment_bytes - sizeof(layout::SegmentHeader)) / layout::max_record_bytes;
    return (layout::total_blocks(shape) + blocks_per_segment - 1) / blocks_per_segment;
}

std::uint64_t packed_segments(const PartitionShape& shape, std::uint64_t wide_values, std::uint64_t segment_bytes) {
    MILLRACE_CHECK(shape.form == VectorForm::packed && segment_bytes >= min_segment_bytes);
    std::uint64_t bytes = layout::total_blocks(shape) * sizeof(layout::BlockHeader) + layout::plain_bytes(wide_values);
    for (const VectorId id : layout::all_vectors) bytes += layout::packed_bytes(layout::vector_size(shape, id), 0);
    // A segment that the writer has left has less room than one record.
    const std::uint64_t room = segment_bytes - sizeof(layout::SegmentHeader),
                        least_used = room - layout::max_record_bytes;
    const std::uint64_t left_behind = bytes <= room ? 0 : (bytes - room + least_used - 1) / least_used;
    return std::min(left_behind + 1, worst_case_segments(shape, segment_bytes));
}

}  // namespace millrace
