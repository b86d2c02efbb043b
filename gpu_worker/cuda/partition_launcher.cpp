#include "gpu_worker/cuda/partition_launcher.hpp"

#include <algorithm>
#include <bit>
#include "common/segment/block_builder.hpp"

namespace millrace::cuda {

PartitionLauncher::PartitionLauncher(Queues& queues, const KeyMemory& memory, const MemoryPlan& plan, CurveId curve)
    : queues_(queues),
      memory_(memory),
      plan_(plan),
      is_small_(plan.lanes > 1),
      upload_(is_small_ ? queues.small_upload : queues.upload),
      staging_(memory.staging, scalar_kernels(curve)),
      witness_feed_(queues.feed, memory.lanes.front().feed_buffers),
      quotient_feed_(queues.feed, memory.quotient_feed_buffers),
      sort_ahead_{queues.sort, {}, {}, {}} {}

std::uint64_t PartitionLauncher::chunk_blocks() const {
    const std::uint64_t straddled = plan_.tuning.chunk_points % block_elements == 0 ? 0 : 1;
    return std::min(block_count(plan_.tuning.chunk_points) + straddled, block_count(memory_.a_index.scalars()));
}

Slot PartitionLauncher::make_slot(std::size_t number) const {
    const std::uint64_t joint_chunks = memory_.joint_witnesses > 1 ? memory_.joint_witnesses * chunks() : 0;
    // The mark that ends a chunk's sums counts as a piece.
    const std::uint64_t pieces =
        memory_.staging.max_pieces + joint_chunks * (memory_.staging.pieces_for(chunk_blocks()) + 1);
    return {number,
            is_small_ ? queues_.small_keys.at(number) : queues_.compute,
            memory_.lanes[number % plan_.lanes],
            Timeline(pieces),
            PinnedMemory((memory_.staging.max_blocks + joint_chunks * chunk_blocks()) * sizeof(UnpackTask)),
            PinnedMemory(memory_.joint_witnesses * max_plane_bytes(memory_.with_b1)),
            PinnedMemory(max_plane_bytes(memory_.quotient_sets))};
}

void PartitionLauncher::enqueue(Slot& slot, const PartitionView& partition, const WantedSums& wanted) {
    try {
        enqueue_unguarded(slot, partition, wanted);
    } catch (...) {
        // No event marks the end of the part that was enqueued, so the next partition could not wait for it.
        queues_.await_quietly();
        witness_feed_.forget();
        quotient_feed_.forget();
        throw;
    }
}

void PartitionLauncher::enqueue_unguarded(Slot& slot, const PartitionView& partition, const WantedSums& wanted) {
    const TraceRange whole("partition");
    slot.times.begin(upload_, slot.compute);
    if (!wanted.others.empty()) enqueue_witnesses(slot, partition, wanted);

    const bool sums_alone = wanted.of_witness && wanted.others.empty();
    const Quotient& quotient = slot.lane.quotient;
    Staging::Route route{&upload_, &slot.compute, &slot.times, slot.tasks.as<UnpackTask>()};
    const bool is_one_piece = is_small_ && memory_.staging.max_pieces == 1;
    if (is_one_piece) route.own_buffer = slot.number;
    const VectorView& witness = partition[VectorId::witness];
    staging_.begin(partition, {0, sums_alone ? witness.blocks.size() : 0, true},
                   {quotient.vector(0), quotient.vector(0), quotient.vector(1), quotient.vector(2)}, route);
    if (is_one_piece && sums_alone && plan_.tuning.uses_graphs && staging_.has_table() &&
        partition[VectorId::a].size > 0)
        return replay(slot, partition, wanted.b1);
    if (sums_alone) enqueue_witness(slot.compute, slot, count_wide(witness), wanted.b1);
    enqueue_quotient(slot.compute, slot, partition);
}

void PartitionLauncher::replay(Slot& slot, const PartitionView& partition, B1Sum b1) {
    constexpr std::size_t max_replays = 8;
    staging_.send_ahead();
    // The count of wide scalars is only a bound, so a circuit's witnesses need few graphs between them.
    const VectorView& witness = partition[VectorId::witness];
    const Slot::Replay::Likeness likeness{b1, partition.c_is_derived, partition[VectorId::a].size,
                                          std::min(std::bit_ceil(count_wide(witness)), witness.size)};
    const auto known = std::find_if(slot.replays.begin(), slot.replays.end(),
                                    [&](const Slot::Replay& each) { return each.likeness == likeness; });
    if (known != slot.replays.end()) {
        slot.replays.splice(slot.replays.begin(), slot.replays, known);
        slot.witness_windows = known->witness_windows;
        slot.quotient_windows = known->quotient_windows;
        slot.times.repeat_marks(std::array{Phase::unpack, Phase::msm_witness, Phase::unpack, Phase::ntt, Phase::msm_h});
    } else {
        Graph graph;
        const Stream recorder(graph);
        staging_.unpack_on(recorder);
        enqueue_witness(recorder, slot, likeness.wide_scalars, b1);
        enqueue_quotient(recorder, slot, partition);
        graph.finish();
        slot.replays.push_front({likeness, std::move(graph), slot.witness_windows, slot.quotient_windows});
        if (slot.replays.size() > max_replays) slot.replays.pop_back();
    }
    slot.compute.launch(slot.replays.front().graph);
}

/// The witness's feed may lie over the vectors, which the partition before is still using.
void PartitionLauncher::keep_feed_behind(const Stream& stream) {
    if (plan_.economy == 0 || plan_.streamed_bytes == 0) return;
    stream.record(vectors_free_);
    queues_.feed.follow(vectors_free_);
}

void PartitionLauncher::enqueue_witness(const Stream& stream, Slot& slot, std::uint64_t wide_scalars, B1Sum b1) {
    keep_feed_behind(stream);
    staging_.enqueue_witness();
    const TraceRange range("msm_witness");
    slot.witness_windows =
        slot.lane.msm.enqueue(stream, slot.lane.quotient.vector(0), wide_scalars, memory_.witness_sets(b1),
                              slot.witness_planes.as<std::byte>(), &witness_feed_, sort_ahead());
    slot.times.mark(stream, Phase::msm_witness);
}

/// Each witness comes a chunk at a time, still packed, while that chunk's bases are on the device.
void PartitionLauncher::enqueue_witnesses(Slot& slot, const PartitionView& partition, const WantedSums& wanted) {
    const TraceRange range("msm_witness");
    keep_feed_behind(slot.compute);
    std::vector<std::uint64_t> wide_scalars{count_wide(partition[VectorId::witness])};
    for (const PartitionView& other : wanted.others) wide_scalars.push_back(count_wide(other[VectorId::witness]));
    Scalar* home = slot.lane.quotient.vector(0);
    UnpackTask* tasks = slot.tasks.as<UnpackTask>() + memory_.staging.max_blocks;
    const auto source = [&](std::size_t msm, std::uint64_t begin, std::uint64_t end) {
        if (msm > 0 || begin > 0) slot.times.mark(slot.compute, Phase::msm_witness);
        const std::size_t first = begin / block_elements, blocks = block_count(end) - first;
        staging_.begin(msm == 0 ? partition : wanted.others[msm - 1], {first, blocks, false}, {home},
                       {&upload_, &slot.compute, &slot.times, std::exchange(tasks, tasks + blocks)});
        staging_.enqueue_witness();
        return home + begin % block_elements;
    };
    slot.witness_windows =
        slot.lane.msm.enqueue_jointly(slot.compute, source, wide_scalars, memory_.witness_sets(wanted.b1),
                                      slot.witness_planes.as<std::byte>(), witness_feed_);
    slot.times.mark(slot.compute, Phase::msm_witness);
}

void PartitionLauncher::enqueue_quotient(const Stream& stream, Slot& slot, const PartitionView& partition) {
    const Quotient& quotient = slot.lane.quotient;
    staging_.enqueue_rows();
    {
        const TraceRange range("ntt");
        const std::uint64_t rows = partition[VectorId::a].size;
        for (unsigned vector = 0; vector < (partition.c_is_derived ? 2U : 3U); ++vector)
            stream.zero(quotient.vector(vector) + rows, (quotient.size() - rows) * sizeof(Scalar));
        quotient.enqueue(stream, partition.c_is_derived ? ThirdVector::derived : ThirdVector::given);
        slot.times.mark(stream, Phase::ntt);
    }
    const TraceRange range("msm_h");
    slot.quotient_windows =
        slot.lane.msm.enqueue(stream, quotient.vector(0), memory_.h_index.scalars(), memory_.quotient_sets,
                              slot.quotient_planes.as<std::byte>(), &quotient_feed_, sort_ahead());
    slot.times.mark(stream, Phase::msm_h);
}

}  // namespace millrace::cuda
