#include "gpu_worker/cuda/staging.hpp"

#include <algorithm>
#include <tuple>

#include "common/base/check.hpp"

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
        return end > begin && block.segment == segment && begin <= block.offset && block.offset <= end + max_gap_bytes;
    }

    [[nodiscard]] std::uint64_t next_place() const {
        return place + ceil_divide(end - begin, sizeof(Scalar)) * sizeof(Scalar);
    }
};

/// The most room that blocks take in a buffer, in either form.
std::uint64_t room_bytes(std::uint64_t elements, std::uint64_t blocks) {
    return elements * (sizeof(Scalar) + 1) + blocks * (max_gap_bytes + sizeof(Scalar));
}

/// Whether gaps and a table could make a packed partition larger than plain a, b, c and witness. Leaving c out pays
/// for them unless there are hardly any rows.
bool table_outweighs_savings(const PartitionView& partition) {
    std::uint64_t bytes = 0;
    for (const VectorView& vector : partition.vectors) {
        for (const Block& block : vector.blocks) bytes += block_bytes(block) + max_gap_bytes + sizeof(UnpackTask);
    }
    return partition.c_is_derived &&
           bytes > (partition[VectorId::witness].size + 3 * partition[VectorId::a].size) * sizeof(Scalar);
}

}  // namespace

StagingMemory::StagingMemory(Arena& arena, std::uint64_t wires, std::uint64_t rows, std::uint64_t max_bytes,
                             unsigned count)
    : max_blocks(ceil_divide<std::uint64_t>(wires, block_elements) +
                 3 * ceil_divide<std::uint64_t>(rows, block_elements)) {
    const std::uint64_t whole_bytes = room_bytes(wires + 3 * rows, max_blocks);
    const std::uint64_t largest_block = std::min<std::uint64_t>(std::max(wires, rows), block_elements);
    buffer_bytes = std::clamp(max_bytes, room_bytes(largest_block, 1), whole_bytes);
    // Any two pieces in a row are more than one buffer holds.
    max_pieces = buffer_bytes == whole_bytes ? 1 : std::min(max_blocks, 2 * (whole_bytes / buffer_bytes) + 1);
    for (unsigned i = 0; i < count; ++i) {
        buffers.push_back({arena.plan<std::byte>(buffer_bytes), arena.plan<UnpackTask>(max_blocks)});
    }
}

std::uint64_t StagingMemory::pieces_for(std::uint64_t blocks) const {
    const std::uint64_t bytes = room_bytes(blocks * block_elements, blocks);
    return max_pieces == 1 || bytes <= buffer_bytes ? 1 : std::min(blocks, 2 * (bytes / buffer_bytes) + 1);
}

Staging::Staging(const StagingMemory& memory, const ScalarKernels& kernels)
    : memory_(memory), kernels_(kernels), emptied_(memory.buffers.size()) {
    sources_.reserve(memory.max_blocks);
}

void Staging::begin(const PartitionView& partition, const Selection& selection, const VectorHomes& homes,
                    const Route& route) {
    partition_ = &partition;
    route_ = route;
    one_by_one_ = table_outweighs_savings(partition);
    sent_ = unpacked_ = 0;
    sources_.clear();
    witness_blocks_ = selection.witness_blocks;
    for (std::size_t id = 0; id < (selection.has_rows ? vector_count : 1); ++id) {
        std::span blocks(partition.vectors[id].blocks);
        if (id == 0) blocks = blocks.subspan(selection.first_witness_block, witness_blocks_);
        for (std::size_t i = 0; i < blocks.size(); ++i)
            sources_.push_back({&blocks[i], homes[id] + i * block_elements});
    }
    MILLRACE_CHECK(sources_.size() <= memory_.max_blocks);
    const auto by_address = [](const Source& a, const Source& b) {
        return std::tie(a.block->segment, a.block->offset) < std::tie(b.block->segment, b.block->offset);
    };
    const auto first_row = sources_.begin() + witness_blocks_;
    std::sort(sources_.begin(), first_row, by_address);
    std::sort(first_row, sources_.end(), by_address);
}

void Staging::enqueue_until(std::size_t end) {
    while (unpacked_ < end) {
        if (unpacked_ == sent_) send_next();
        unpack_until(std::min(end, sent_));
        if (unpacked_ == sent_ && !route_.own_buffer) route_.compute->record(emptied_[current_]);
    }
}

void Staging::send_ahead() {
    send_next();
    MILLRACE_CHECK(route_.own_buffer && sent_ == sources_.size());
}

void Staging::send_next() {
    current_ = route_.own_buffer.value_or((current_ + 1) % emptied_.size());
    if (!route_.own_buffer) route_.upload->follow(emptied_[current_]);
    route_.times->mark(*route_.upload, Phase::staging_wait);
    send_piece();
    route_.compute->follow(route_.times->mark(*route_.upload, Phase::upload));
    route_.times->mark(*route_.compute, Phase::input_wait);
}

/// Blocks that are neighbours in a segment travel in one copy.
void Staging::send_piece() {
    const TraceRange range("upload");
    const StagingMemory::Buffer& buffer = memory_.buffers[current_];
    Copy copy;
    const auto send = [&] {
        route_.upload->upload(buffer.bytes.data() + copy.place, partition_->segments[copy.segment].data() + copy.begin,
                              copy.end - copy.begin);
    };
    for (; sent_ < sources_.size(); ++sent_) {
        const Block& block = *sources_[sent_].block;
        const bool joins = !one_by_one_ && copy.reaches(block);
        Copy next = joins ? copy : Copy{block.segment, block.offset, block.offset, copy.next_place()};
        next.end = std::max(next.end, block.offset + block_bytes(block));
        if (next.next_place() > memory_.buffer_bytes) break;
        if (!joins) send();
        copy = next;
        route_.host_tasks[sent_] = {buffer.bytes.data() + copy.place + (block.offset - copy.begin),
                                    sources_[sent_].destination, block.count, block.wide_count, block.packed};
    }
    MILLRACE_CHECK(sent_ > unpacked_);
    send();
    if (one_by_one_) return;
    route_.upload->upload(buffer.tasks.data() + unpacked_, route_.host_tasks + unpacked_,
                          (sent_ - unpacked_) * sizeof(UnpackTask));
}

void Staging::unpack_until(std::size_t end) {
    const TraceRange range("unpack");
    while (unpacked_ < end) {
        const std::size_t count = one_by_one_ ? 1 : end - unpacked_;
        const UnpackTask* table = one_by_one_ ? nullptr : memory_.buffers[current_].tasks.data() + unpacked_;
        route_.compute->launch(kernels_.unpack, {dim3(count), block_threads, block_warps * sizeof(std::uint32_t)},
                               {table, route_.host_tasks[unpacked_]});
        unpacked_ += count;
    }
    route_.times->mark(*route_.compute, Phase::unpack);
}

}  // namespace millrace::cuda
