#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "common/segment/block_builder.hpp"
#include "common/segment/partition_shape.hpp"
#include "common/segment/writable_segments.hpp"

namespace millrace {

/// Writes one partition's blocks into a lease's segments, filling them in order.
class PartitionWriter {
public:
    PartitionWriter(WritableSegments segments, const SegmentTag& tag, const PartitionShape& shape);

    /// Stores block `index` of a vector. Thread-safe; blocks come in any order, once each. Throws if the segments
    /// are full, which `worst_case_segments` rules out.
    void write(VectorId vector, std::uint64_t index, const BlockBuilder& block) {
        write(vector, index, block.bytes(), block.wide(), block.modulus());
    }
    /// Stores a block that was packed elsewhere. `wide` has a value for each marker among the bytes.
    void write(VectorId vector, std::uint64_t index, std::span<const std::int8_t> bytes, std::span<const Scalar> wide,
               const Scalar& modulus);

    /// Instead of `write`: room for a plain block, which the caller fills with reduced values before `finish`.
    std::span<Scalar> place(VectorId vector, std::uint64_t index);

    /// Makes the segments readable, once every block has been written.
    SegmentUsage finish();

private:
    struct OpenSegment {
        std::span<std::byte> bytes;
        std::uint64_t used_bytes;
    };

    std::byte* reserve(std::uint64_t bytes);

    WritableSegments segments_;
    SegmentTag tag_;
    PartitionShape shape_;

    std::mutex mutex_;
    std::vector<OpenSegment> open_;
    std::uint64_t blocks_written_ = 0;
};

}  // namespace millrace
