#pragma once

#include "common/segment/partition_view.hpp"
#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"

namespace millrace::cuda {

/// Where each of a partition's vectors is unpacked to on the device.
using VectorHomes = std::array<Scalar*, vector_count>;

/// Device memory that takes one partition's blocks as they lie in the segments, so that they can arrive while another
/// partition's kernels run.
class Staging {
public:
    /// Makes room for any form of a partition of at most these sizes.
    Staging(Arena& arena, std::uint64_t wires, std::uint64_t rows);

    /// Blocks that are neighbours in a segment travel in one copy. The last upload must have been unpacked.
    void enqueue_upload(const Stream& stream, const PartitionView& partition, const VectorHomes& homes);
    void enqueue_unpack(const Stream& stream, const ScalarKernels& kernels) const;

private:
    struct Source {
        const Block* block;
        Scalar* destination;
    };

    std::uint64_t max_blocks_;
    std::uint64_t capacity_bytes_;
    DeviceArray<std::byte> bytes_;
    DeviceArray<UnpackTask> tasks_;
    PinnedMemory host_tasks_;
    std::vector<Source> sources_;
};

/// At most this many of the vector's elements are not a packed byte.
std::uint64_t count_wide(const VectorView& vector);

}  // namespace millrace::cuda
