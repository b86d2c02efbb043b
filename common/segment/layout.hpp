#pragma once

#include <cstdint>

#include "common/segment/block_builder.hpp"
#include "common/segment/partition_shape.hpp"

/// A segment is a `SegmentHeader`, then records up to `used_bytes`. A record is a `BlockHeader`, then the block's
/// data as `Block` describes it, padded with zeros to a multiple of 32 bytes.
namespace millrace::layout {

/// "millrace", as little-endian text.
inline constexpr std::uint64_t magic = 0x656361726c6c696d;
inline constexpr std::uint32_t version = 1;
inline constexpr std::uint64_t alignment_bytes = 32;

struct SegmentHeader {
    std::uint64_t magic;
    std::uint32_t version;
    std::uint32_t attempt;
    std::uint64_t epoch;
    std::uint64_t partition;
    std::uint64_t wires;
    std::uint64_t rows;
    std::uint32_t form;
    /// This segment's place among the partition's `segment_count`.
    std::uint32_t index;
    std::uint32_t segment_count;
    std::uint32_t reserved;
    std::uint64_t used_bytes;
    std::uint64_t padding[3];
};

struct BlockHeader {
    std::uint64_t index;
    std::uint32_t vector;
    std::uint32_t packed;
    std::uint32_t wide_count;
    std::uint32_t padding[3];
};

static_assert(sizeof(SegmentHeader) % alignment_bytes == 0 && sizeof(BlockHeader) == alignment_bytes);

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

constexpr std::uint64_t plain_bytes(std::uint64_t count) { return count * sizeof(Scalar); }

constexpr std::uint64_t packed_bytes(std::uint64_t count, std::uint64_t wide_count) {
    return plain_bytes(wide_count) + round_up(count, alignment_bytes);
}

inline constexpr std::uint64_t max_record_bytes = sizeof(BlockHeader) + plain_bytes(block_elements);
static_assert(sizeof(SegmentHeader) + max_record_bytes <= min_segment_bytes);

constexpr std::uint64_t vector_size(const PartitionShape& shape, VectorId id) {
    if (id == VectorId::witness) return shape.wires;
    return id == VectorId::c && shape.form == VectorForm::packed ? 0 : shape.rows;
}

inline constexpr VectorId all_vectors[] = {VectorId::witness, VectorId::a, VectorId::b, VectorId::c};

constexpr std::uint64_t total_blocks(const PartitionShape& shape) {
    std::uint64_t blocks = 0;
    for (const VectorId id : all_vectors) blocks += block_count(vector_size(shape, id));
    return blocks;
}

}  // namespace millrace::layout
