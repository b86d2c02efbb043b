#include "gpu_worker/cuda/staging.hpp"

#include <algorithm>
#include <tuple>

#include "common/algebra/check.hpp"

namespace millrace::cuda {
namespace {

/// The headers and padding between blocks that are copied along rather than begin another copy.
constexpr std::uint64_t max_gap_bytes = 128;

std::uint64_t block_bytes(const Block& block) {
    return block.packed ? block.wide_count * sizeof(Scalar) + block.count : block.count * sizeof(Scalar);
}

/// A stretch of one segment, and its place on the device.
struct Copy {
    std::uint32_t segment = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t place = 0;

    [[nodiscard]] bool reaches(const Block& block) const {
        return end > begin && block.segment == segment && block.offset <= end + max_gap_bytes;
    }

    [[nodiscard]] std::uint64_t next_place() const {
        return place + ceil_divide(end - begin, sizeof(Scalar)) * sizeof(Scalar);
    }
};

}  // namespace

Staging::Staging(Arena& arena, std::uint64_t wires, std::uint64_t rows)
    : max_blocks_(ceil_divide<std::uint64_t>(wires, block_elements) +
                  3 * ceil_divide<std::uint64_t>(rows, block_elements)),
      capacity_bytes_((wires + 3 * rows) * (sizeof(Scalar) + 1) + max_blocks_ * (max_gap_bytes + sizeof(Scalar))),
      bytes_(arena.plan<std::byte>(capacity_bytes_)),
      tasks_(arena.plan<UnpackTask>(max_blocks_)),
      host_tasks_(max_blocks_ * sizeof(UnpackTask)) {
    sources_.reserve(max_blocks_);
}

void Staging::enqueue_upload(const Stream& stream, const PartitionView& partition, const VectorHomes& homes) {
    sources_.clear();
    for (std::size_t id = 0; id < vector_count; ++id) {
        const std::vector<Block>& blocks = partition.vectors[id].blocks;
        for (std::size_t i = 0; i < blocks.size(); ++i)
            sources_.push_back({&blocks[i], homes[id] + i * block_elements});
    }
    MILLRACE_CHECK(sources_.size() <= max_blocks_);
    std::sort(sources_.begin(), sources_.end(), [](const Source& a, const Source& b) {
        return std::tie(a.block->segment, a.block->offset) < std::tie(b.block->segment, b.block->offset);
    });

    Copy copy;
    const auto send = [&] {
        MILLRACE_CHECK(copy.next_place() <= capacity_bytes_);
        stream.upload(bytes_.data() + copy.place, partition.segments[copy.segment].data() + copy.begin,
                      copy.end - copy.begin);
    };
    auto* task = host_tasks_.as<UnpackTask>();
    for (const Source& source : sources_) {
        const Block& block = *source.block;
        if (!copy.reaches(block)) {
            send();
            copy = {block.segment, block.offset, block.offset, copy.next_place()};
        }
        copy.end = std::max(copy.end, block.offset + block_bytes(block));
        *task++ = {bytes_.data() + copy.place + (block.offset - copy.begin), source.destination, block.count,
                   block.wide_count, block.packed};
    }
    send();
    stream.upload(tasks_.data(), host_tasks_.as<UnpackTask>(), sources_.size() * sizeof(UnpackTask));
}

void Staging::enqueue_unpack(const Stream& stream, const ScalarKernels& kernels) const {
    stream.launch(kernels.unpack, {dim3(sources_.size()), block_threads, block_warps * sizeof(std::uint32_t)},
                  {tasks_.data()});
}

std::uint64_t count_wide(const VectorView& vector) {
    std::uint64_t wide = 0;
    for (const Block& block : vector.blocks) wide += block.packed ? block.wide_count : block.count;
    return wide;
}

}  // namespace millrace::cuda
