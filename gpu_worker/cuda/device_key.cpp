#include "gpu_worker/cuda/device_key.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace millrace::cuda {

DeviceKey::DeviceKey(Queues& queues, const KeySource& source, const Tuning& tuning)
    : queues_(queues), pinned_copies_(queues.device) {
    const TraceRange range("load key");
    KeptScalars a(source.wires, {source.a}, tuning);
    KeptScalars b(source.wires, {source.b1, source.b2}, tuning);
    KeptScalars l(source.wires, {source.l}, tuning);
    const KeySizes sizes{source.curve, source.wires, source.ntt.size_bits, a.count, b.count, l.count};

    device().select();
    const std::lock_guard lock(queues.allocation_mutex);
    plan_ = plan_memory(sizes, device(), queues.room(), tuning);
    KeyMemory& memory = memory_.emplace(sizes, device(), plan_, source.ntt);
    memory.allocate(fmt::format("a key of {} wires and {} rows", sizes.wires, sizes.rows()));

    feed_.emplace(queues.feed, memory.feed_buffers);
    staging_.emplace(memory.staging, scalar_kernels(source.curve));
    slots_.reserve(pipeline_depth);
    for (unsigned i = 0; i < pipeline_depth; ++i) {
        slots_.push_back(
            {plan_.lanes > 1 ? queues.small_keys[i] : queues.compute, memory.lanes[i % plan_.lanes],
             Timeline(memory.staging.max_pieces), PinnedMemory(memory.staging.max_blocks * sizeof(UnpackTask)),
             PinnedMemory(max_plane_bytes(memory.with_b1)), PinnedMemory(max_plane_bytes(memory.quotient_sets))});
    }

    // A stream of its own, so that other keys' partitions do not queue behind it.
    const Stream stream;
    for (KeyMemory::Lane& lane : memory.lanes) lane.quotient.upload_tables(stream);
    memory.a_index.upload(stream, std::move(a));
    memory.b_index.upload(stream, std::move(b));
    memory.l_index.upload(stream, std::move(l));
    load_bases(stream, Part::a, source.a, source.shared_copy);
    load_bases(stream, Part::l, source.l, source.shared_copy);
    load_bases(stream, Part::b1, source.b1, source.shared_copy);
    load_bases(stream, Part::b2, source.b2, source.shared_copy);
    load_bases(stream, Part::h, source.h, source.shared_copy);
    queues.key_bytes += plan_.device_bytes;
}

void DeviceKey::load_bases(const Stream& stream, Part part, const HostPoints& points,
                           const SharedCopySource& shared_copy) {
    const auto number = static_cast<std::uint32_t>(part);
    DeviceBases& bases = memory_->bases[number];
    if (!bases.is_streamed()) return bases.upload(stream, points, plan_.tuning);
    if (bases.bytes() == 0) return;
    copies_.push_back(shared_copy(number, device().host_node(), bases.bytes(),
                                  [&](std::span<std::byte> copy) { bases.gather(points, copy, plan_.tuning); }));
    pinned_copies_.pin(copies_.back().bytes);
    bases.stream_from(copies_.back().bytes);
}

std::string DeviceKey::description() const {
    return plan_.description() + (pinned_copies_.refused() > 0 ? ", which the driver would not pin" : "");
}

Slot& DeviceKey::take_slot() {
    const std::lock_guard lock(slots_mutex_);
    const auto slot = std::find_if(slots_.begin(), slots_.end(), [](const Slot& each) { return !each.taken; });
    MILLRACE_CHECK(slot != slots_.end());
    slot->taken = true;
    return *slot;
}

Slot& DeviceKey::start(const PartitionView& partition, B1Sum b1) {
    const std::uint64_t rows = partition[VectorId::a].size;
    MILLRACE_CHECK(partition[VectorId::witness].size == memory_->a_index.scalars() &&
                   rows <= memory_->h_index.scalars());
    MILLRACE_CHECK(partition[VectorId::b].size == rows &&
                   partition[VectorId::c].size == (partition.c_is_derived ? 0 : rows));
    device().select();
    Slot& slot = take_slot();
    const std::lock_guard lock(queues_.mutex);
    try {
        enqueue(slot, partition, b1);
    } catch (...) {
        // No event marks the end of the part that was enqueued, so the next partition could not wait for it.
        queues_.await_quietly();
        release(slot);
        throw;
    }
    return slot;
}

void DeviceKey::enqueue(Slot& slot, const PartitionView& partition, B1Sum b1) {
    const TraceRange whole("partition");
    const Stream& stream = slot.compute;
    const Quotient& quotient = slot.lane.quotient;
    const auto run = [&](Phase phase, const char* name, const auto& work) {
        const TraceRange range(name);
        work();
        slot.times.mark(stream, phase);
    };

    slot.times.begin(queues_.upload, stream);
    Scalar* witness = quotient.vector(0);
    staging_->begin(partition, {witness, quotient.vector(0), quotient.vector(1), quotient.vector(2)},
                    {&queues_.upload, &stream, &slot.times, slot.tasks.as<UnpackTask>()});
    staging_->enqueue_witness();
    run(Phase::msm_witness, "msm_witness", [&] {
        slot.witness_windows =
            slot.lane.msm.enqueue(stream, witness, count_wide(partition[VectorId::witness]), memory_->witness_sets(b1),
                                  slot.witness_planes.as<std::byte>(), &*feed_);
    });

    staging_->enqueue_rows();
    run(Phase::ntt, "ntt", [&] {
        const std::uint64_t rows = partition[VectorId::a].size;
        for (unsigned vector = 0; vector < (partition.c_is_derived ? 2U : 3U); ++vector) {
            stream.zero(quotient.vector(vector) + rows, (quotient.size() - rows) * sizeof(Scalar));
        }
        quotient.enqueue(stream, partition.c_is_derived ? ThirdVector::derived : ThirdVector::given);
    });
    run(Phase::msm_h, "msm_h", [&] {
        slot.quotient_windows =
            slot.lane.msm.enqueue(stream, quotient.vector(0), quotient.size(), memory_->quotient_sets,
                                  slot.quotient_planes.as<std::byte>(), &*feed_);
    });
}

void DeviceKey::release(Slot& slot) noexcept {
    // If this fails, so has the device, and it reads nothing more.
    slot.times.await_quietly();
    const std::lock_guard lock(slots_mutex_);
    slot.taken = false;
}

}  // namespace millrace::cuda
