#pragma once

#include <optional>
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

    /// The most pieces that so many blocks of one vector go up in.
    [[nodiscard]] std::uint64_t pieces_for(std::uint64_t blocks) const;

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
        /// If set, the partition is one piece, and has this buffer to itself until it is done.
        std::optional<std::size_t> own_buffer = std::nullopt;
    };

    Staging(const StagingMemory& memory, const ScalarKernels& kernels);

    /// Which blocks are sent. The first of the witness's goes to the start of its home.
    struct Selection {
        std::size_t first_witness_block, witness_blocks;
        bool has_rows;
    };

    /// Call these three in order. The rows may have their homes where the witness had its own.
    void begin(const PartitionView& partition, const Selection& selection, const VectorHomes& homes,
               const Route& route);
    void enqueue_witness() { enqueue_until(witness_blocks_); }
    void enqueue_rows() { enqueue_until(sources_.size()); }
    /// For a partition that has its own buffer: uploads it now, and leaves only the unpacking to the two calls above.
    void send_ahead();
    /// The stream that unpacks from now on.
    void unpack_on(const Stream& stream) { route_.compute = &stream; }
    /// Whether the launches that unpack are the same for every partition of these sizes.
    [[nodiscard]] bool has_table() const { return !one_by_one_; }

private:
    struct Source {
        const Block* block;
        Scalar* destination;
    };

    void enqueue_until(std::size_t end);
    void send_next();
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
    std::size_t witness_blocks_ = 0;
    std::size_t sent_ = 0;
    std::size_t unpacked_ = 0;
};

}  // namespace millrace::cuda
