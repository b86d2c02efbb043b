#pragma once

#include <vector>

#include "common/segment/partition_reader.hpp"
#include "common/segment/partition_writer.hpp"

namespace millrace::testing {

/// Gives whole pages, since a GPU's driver locks nothing smaller.
template <class T>
struct PageAllocator {
    using value_type = T;
    static constexpr std::size_t page_bytes = 4096;

    PageAllocator() = default;
    template <class Other>
    explicit PageAllocator(const PageAllocator<Other>&) {}

    T* allocate(std::size_t count) {
        return static_cast<T*>(operator new ((count * sizeof(T) + page_bytes - 1) / page_bytes * page_bytes,
                                             std::align_val_t{page_bytes}));
    }
    void deallocate(T* memory, std::size_t) { operator delete (memory, std::align_val_t{page_bytes}); }
    friend bool operator==(const PageAllocator&, const PageAllocator&) = default;
};

using PagedScalars = std::vector<Scalar, PageAllocator<Scalar>>;

/// A lease's segments, on the heap.
class HeapSegments {
public:
    HeapSegments(const PartitionShape& shape, std::uint64_t segment_bytes)
        : memory_(worst_case_segments(shape, segment_bytes), PagedScalars(segment_bytes / sizeof(Scalar))) {}

    std::vector<std::span<std::byte>> writable() {
        std::vector<std::span<std::byte>> segments;
        segments.reserve(memory_.size());
        for (auto& segment : memory_) segments.push_back(std::as_writable_bytes(std::span(segment)));
        return segments;
    }

    /// Whole segments, as a back end pins them.
    [[nodiscard]] std::vector<std::span<const std::byte>> readable() const {
        std::vector<std::span<const std::byte>> segments;
        segments.reserve(memory_.size());
        for (const auto& segment : memory_) segments.push_back(std::as_bytes(std::span(segment)));
        return segments;
    }

private:
    std::vector<PagedScalars> memory_;
};

/// Vectors of plain values below the modulus, written into segments and read back. Link millrace_segment.
struct HeapPartition {
    /// The packed form if `c` is empty, and the plain form if not.
    HeapPartition(const Scalar& modulus, const std::vector<Scalar>& witness, const std::vector<Scalar>& a,
                  const std::vector<Scalar>& b, const std::vector<Scalar>& c = {},
                  std::uint64_t segment_bytes = 2 * min_segment_bytes)
        : shape{witness.size(), a.size(), c.empty() ? VectorForm::packed : VectorForm::plain},
          segments(shape, segment_bytes) {
        PartitionWriter writer(segments.writable(), tag, shape);
        const std::vector<Scalar>* vectors[vector_count] = {&witness, &a, &b, &c};
        for (std::size_t id = 0; id < vector_count; ++id) {
            const std::span<const Scalar> values = *vectors[id];
            for (std::uint64_t index = 0; index < block_count(values.size()); ++index) {
                BlockBuilder block(modulus);
                for (const Scalar& value : values.subspan(index * block_elements, block_size(values.size(), index))) {
                    block.add(value);
                }
                writer.write(static_cast<VectorId>(id), index, block);
            }
        }
        usage = writer.finish();
        view = read_partition(segments.readable(), tag);
    }
    HeapPartition(HeapPartition&&) = default;

    SegmentTag tag{.epoch = 7, .partition = 8, .attempt = 9};
    PartitionShape shape;
    HeapSegments segments;
    SegmentUsage usage;
    PartitionView view;
};

inline std::vector<Scalar> unpack_vector(const PartitionView& partition, VectorId id, const Scalar& modulus) {
    std::vector<Scalar> values(partition[id].size);
    std::size_t first = 0;
    for (const Block& block : partition[id].blocks) {
        unpack_block(partition, block, modulus, std::span(values).subspan(first, block.count));
        first += block.count;
    }
    return values;
}

}  // namespace millrace::testing
