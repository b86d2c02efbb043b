#pragma once

#include "common/segment/partition_view.hpp"
#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/timeline.hpp"

namespace millrace::cuda {

/// Where each of a partition's vectors is unpacked to on the device.
using VectorHomes = std::array<Scalar*, vector_count>;

/// Device buffers that take blocks as they lie in the segments, so that they can arrive while other kernels run.
struct StagingMemory {
    struct Buffer {
        DeviceArray<std::byte> bytes;
        DeviceArray<UnpackTask> tasks;
    };

    /// Each buffer holds any form of a partition of at most these sizes, or else `max_bytes`, but at least a block.
    StagingMemory(Arena& arena, std::uint64_t wires, std::uint64_t rows, std::uint64_t max_bytes, unsigned count);

    std::uint64_t max_blocks;
    std::uint64_t buffer_bytes;
    std::uint64_t max_pieces;
    std::vector<Buffer> buffers;
};

/// Sends partitions through the buffers in turn, a piece to a buffer. Each is free again once it has been unpacked.
class Staging {
public:
    /// What one partition has to itself until it is done.
    struct Route {
        const Stream* upload;
        const Stream* compute;
        Timeline* times;
        /// Pinned, with room for `max_blocks`.
        UnpackTask* host_tasks;
    };

    Staging(const StagingMemory& memory, const ScalarKernels& kernels);

    /// Call these three in order. The rows may have their homes where the witness had its own.
    void begin(const PartitionView& partition, const VectorHomes& homes, const Route& route);
    void enqueue_witness() { enqueue_until((*partition_)[VectorId::witness].blocks.size()); }
    void enqueue_rows() { enqueue_until(sources_.size()); }

private:
    struct Source {
        const Block* block;
        Scalar* destination;
    };

    void enqueue_until(std::size_t end);
    void send_piece();
    void unpack_until(std::size_t end);

    const StagingMemory& memory_;
    const ScalarKernels& kernels_;
    std::vector<Event> emptied_;
    std::size_t current_ = 0;

    const PartitionView* partition_ = nullptr;
    Route route_{};
    /// Whether each block has a copy and a launch of its own, and so needs no table.
    bool one_by_one_ = false;
    /// The witness's blocks, then the rows'.
    std::vector<Source> sources_;
    std::size_t sent_ = 0;
    std::size_t unpacked_ = 0;
};

/// At most this many of the vector's elements are not a packed byte.
std::uint64_t count_wide(const VectorView& vector);

}  // namespace millrace::cuda
