#include "common/segment/partition_writer.hpp"

#include <cstring>

#include "common/base/error.hpp"
#include "common/segment/layout.hpp"
#include "common/segment/unpack.hpp"

namespace millrace {

PartitionWriter::PartitionWriter(WritableSegments segments, const SegmentTag& tag, const PartitionShape& shape)
    : segments_(std::move(segments)), tag_(tag), shape_(shape) {
    MILLRACE_CHECK(shape.wires > 0);
}

std::byte* PartitionWriter::reserve(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (open_.empty() || open_.back().used_bytes + bytes > open_.back().bytes.size()) {
        if (open_.size() == segments_.count) {
            fail(Fault::system, "the partition does not fit its lease of {} segments", segments_.count);
        }
        const std::span<std::byte> next = segments_.open(open_.size());
        MILLRACE_CHECK(next.size() >= min_segment_bytes);
        MILLRACE_CHECK(reinterpret_cast<std::uintptr_t>(next.data()) % alignof(Scalar) == 0);
        open_.push_back({next, sizeof(layout::SegmentHeader)});
    }
    OpenSegment& segment = open_.back();
    std::byte* record = segment.bytes.data() + segment.used_bytes;
    segment.used_bytes += bytes;
    ++blocks_written_;
    return record;
}

void PartitionWriter::write(VectorId vector, std::uint64_t index, std::span<const std::int8_t> bytes,
                            std::span<const Scalar> wide, const Scalar& modulus) {
    const std::uint64_t size = layout::vector_size(shape_, vector);
    MILLRACE_CHECK(index < block_count(size) && bytes.size() == block_size(size, index));

    const std::uint64_t packed_bytes = layout::packed_bytes(bytes.size(), wide.size());
    const std::uint64_t plain_bytes = layout::plain_bytes(bytes.size());
    const bool packed = shape_.form == VectorForm::packed && packed_bytes < plain_bytes;
    const layout::BlockHeader header{.index = index,
                                     .vector = static_cast<std::uint32_t>(vector),
                                     .packed = packed ? 1U : 0U,
                                     .wide_count = packed ? static_cast<std::uint32_t>(wide.size()) : 0};
    std::byte* record = reserve(sizeof(header) + (packed ? packed_bytes : plain_bytes));
    std::memcpy(record, &header, sizeof(header));
    std::byte* data = record + sizeof(header);
    if (packed) {
        std::memset(data + packed_bytes - layout::alignment_bytes, 0, layout::alignment_bytes);
        if (!wide.empty()) std::memcpy(data, wide.data(), wide.size_bytes());
        std::memcpy(data + wide.size_bytes(), bytes.data(), bytes.size());
    } else {
        unpack(bytes, wide, modulus, reinterpret_cast<Scalar*>(data));
    }
}

std::span<Scalar> PartitionWriter::place(VectorId vector, std::uint64_t index) {
    const std::uint64_t size = layout::vector_size(shape_, vector);
    MILLRACE_CHECK(index < block_count(size));
    const std::uint32_t count = block_size(size, index);
    const layout::BlockHeader header{.index = index, .vector = static_cast<std::uint32_t>(vector)};
    std::byte* record = reserve(sizeof(header) + layout::plain_bytes(count));
    std::memcpy(record, &header, sizeof(header));
    return {reinterpret_cast<Scalar*>(record + sizeof(header)), count};
}

SegmentUsage PartitionWriter::finish() {
    const std::lock_guard lock(mutex_);
    MILLRACE_CHECK(blocks_written_ == layout::total_blocks(shape_));
    SegmentUsage usage{.segments = open_.size()};
    for (std::uint32_t index = 0; index < usage.segments; ++index) {
        const layout::SegmentHeader header{.magic = layout::magic,
                                           .version = layout::version,
                                           .attempt = tag_.attempt,
                                           .epoch = tag_.epoch,
                                           .partition = tag_.partition,
                                           .wires = shape_.wires,
                                           .rows = shape_.rows,
                                           .form = static_cast<std::uint32_t>(shape_.form),
                                           .index = index,
                                           .segment_count = static_cast<std::uint32_t>(usage.segments),
                                           .used_bytes = open_[index].used_bytes};
        std::memcpy(open_[index].bytes.data(), &header, sizeof(header));
        usage.bytes += header.used_bytes;
    }
    return usage;
}

}  // namespace millrace
