#include "common/segment/partition_reader.hpp"

#include <cstring>

#include "common/base/error.hpp"
#include "common/segment/layout.hpp"

namespace millrace {
namespace {

void require(bool condition, std::size_t segment, const char* problem) {
    if (!condition) fail(Fault::system, "segment {} of the partition is damaged: {}", segment, problem);
}

/// Headers are copied out before they are checked, because a writer may still change the segment.
template <class Header>
Header copy_header(std::span<const std::byte> bytes, std::size_t segment) {
    require(bytes.size() >= sizeof(Header), segment, "it ends inside a header");
    Header header;
    std::memcpy(&header, bytes.data(), sizeof(header));
    asm volatile("" : : "r"(&header) : "memory");  // Keeps the compiler from reading the source a second time.
    return header;
}

layout::SegmentHeader read_segment_header(std::span<const std::byte> bytes, std::size_t segment,
                                          const SegmentTag& tag) {
    const auto header = copy_header<layout::SegmentHeader>(bytes, segment);
    require(header.magic == layout::magic, segment, "it has no header");
    require(header.version == layout::version, segment, "its layout has another version");
    require(SegmentTag{header.epoch, header.partition, header.attempt} == tag, segment,
            "it belongs to another epoch, partition or attempt");
    require(header.index == segment, segment, "it is out of order");
    require(header.form <= static_cast<std::uint32_t>(VectorForm::plain), segment, "its form is unknown");
    require(header.used_bytes >= sizeof(header) && header.used_bytes <= bytes.size(), segment,
            "its used size is out of bounds");
    return header;
}

/// Returns how many blocks the segment has. A block that has not been seen yet has a count of zero.
std::uint64_t index_blocks(PartitionView& partition, std::uint32_t segment) {
    const std::span<const std::byte> bytes = partition.segments[segment];
    std::uint64_t blocks = 0;
    for (std::uint64_t offset = sizeof(layout::SegmentHeader); offset < bytes.size(); ++blocks) {
        const auto header = copy_header<layout::BlockHeader>(bytes.subspan(offset), segment);
        offset += sizeof(header);
        require(header.vector < vector_count && header.index < partition.vectors[header.vector].blocks.size(), segment,
                "a block lies outside every vector");
        VectorView& vector = partition.vectors[header.vector];
        require(vector.blocks[header.index].count == 0, segment, "a block is repeated");

        const std::uint32_t count = block_size(vector.size, header.index);
        const bool packed = header.packed != 0;
        const std::uint64_t size = packed ? layout::packed_bytes(count, header.wide_count) : layout::plain_bytes(count);
        require(size <= layout::plain_bytes(count), segment, "a packed block is larger than a plain one");
        require(size <= bytes.size() - offset, segment, "a block runs past the used part");
        vector.blocks[header.index] = {offset, segment, count, packed ? header.wide_count : 0, packed};
        offset += size;
    }
    return blocks;
}

}  // namespace

PartitionView read_partition(std::span<const std::span<const std::byte>> segments, const SegmentTag& tag) {
    require(!segments.empty(), 0, "it is missing");
    const layout::SegmentHeader first = read_segment_header(segments[0], 0, tag);
    require(first.segment_count <= segments.size(), segments.size(), "it is missing");

    PartitionView partition;
    std::uint64_t used_bytes = 0;
    for (std::uint32_t index = 0; index < first.segment_count; ++index) {
        const layout::SegmentHeader header = index == 0 ? first : read_segment_header(segments[index], index, tag);
        require(header.wires == first.wires && header.rows == first.rows && header.form == first.form &&
                    header.segment_count == first.segment_count,
                index, "it disagrees with the first one");
        partition.segments.push_back(segments[index].first(header.used_bytes));
        used_bytes += header.used_bytes;
    }

    // An element takes at least a byte, which bounds the index before it is allocated.
    require(first.wires > 0 && first.wires <= used_bytes && first.rows <= used_bytes, 0, "its sizes cannot fit");
    const PartitionShape shape{first.wires, first.rows, static_cast<VectorForm>(first.form)};
    partition.c_is_derived = shape.form == VectorForm::packed;
    for (const VectorId id : layout::all_vectors) {
        VectorView& vector = partition.vectors[static_cast<std::size_t>(id)];
        vector.size = layout::vector_size(shape, id);
        vector.blocks.resize(block_count(vector.size));
    }

    std::uint64_t blocks = 0;
    for (std::uint32_t index = 0; index < first.segment_count; ++index) blocks += index_blocks(partition, index);
    require(blocks == layout::total_blocks(shape), first.segment_count - 1, "a block is missing");
    return partition;
}

}  // namespace millrace
