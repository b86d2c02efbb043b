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
    KeySizes sizes{source.curve, source.wires, source.ntt.size_bits, a.count, b.count, l.count};
    std::optional<KeptScalars> h;
    if (source.ntt.basis == QuotientBasis::derivatives) {
        h = KeptScalars(2 * sizes.rows(), {source.h}, tuning);
        sizes.derived_points = h->count;
    }

    device().select();
    const std::lock_guard lock(queues.allocation_mutex);
    plan_ = plan_memory(sizes, device(), queues.room(tuning.device_bytes), tuning);
    KeyMemory& memory = memory_.emplace(sizes, device(), plan_, source.ntt);
    memory.allocate(fmt::format("a key of {} wires and {} rows", sizes.wires, sizes.rows()));

    launcher_.emplace(queues, memory, plan_, source.curve);
    slots_.reserve(pipeline_depth);
    for (unsigned i = 0; i < pipeline_depth; ++i) slots_.push_back(launcher_->make_slot(i));

    // A stream of its own, so that other keys' partitions do not queue behind it.
    const Stream stream;
    for (KeyMemory::Lane& lane : memory.lanes) lane.quotient.upload_tables(stream, source.row_offsets);
    memory.a_index.upload(stream, std::move(a));
    memory.b_index.upload(stream, std::move(b));
    memory.l_index.upload(stream, std::move(l));
    if (h) memory.h_index.upload(stream, std::move(*h));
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

    copies_.push_back(shared_copy(number, device().host_node(), bases.bytes(),
                                  [&](std::span<std::byte> copy) { bases.gather(points, copy, plan_.tuning); }));
    pinned_copies_.pin(copies_.back().bytes);
    bases.stream_from(stream, copies_.back().bytes);
}

std::string DeviceKey::description() const {
    const std::string refusals = pinned_copies_.refusals();
    return plan_.description() + (refusals.empty() ? "" : "; streaming is slower, since " + refusals);
}

Slot& DeviceKey::take_slot() {
    const std::lock_guard lock(slots_mutex_);
    const auto slot = std::find_if(slots_.begin(), slots_.end(), [](const Slot& each) { return !each.taken; });
    MILLRACE_CHECK(slot != slots_.end());
    slot->taken = true;
    return *slot;
}

Slot& DeviceKey::start(const PartitionView& partition, const WantedSums& wanted) {
    for (const PartitionView& other : wanted.others)
        MILLRACE_CHECK(other[VectorId::witness].size == memory_->a_index.scalars());
    const std::uint64_t rows = partition[VectorId::a].size;
    MILLRACE_CHECK(partition[VectorId::witness].size == memory_->a_index.scalars() &&
                   rows <= memory_->lanes.front().quotient.size());
    MILLRACE_CHECK(partition[VectorId::b].size == rows &&
                   partition[VectorId::c].size == (partition.c_is_derived ? 0 : rows));
    device().select();
    Slot& slot = take_slot();
    const std::lock_guard lock(launcher_->mutex());
    try {
        launcher_->enqueue(slot, partition, wanted);
    } catch (...) {
        release(slot);
        throw;
    }
    return slot;
}

void DeviceKey::release(Slot& slot) noexcept {
    // If this fails, so has the device, and it reads nothing more.
    slot.times.await_quietly();
    const std::lock_guard lock(slots_mutex_);
    slot.taken = false;
}

}  // namespace millrace::cuda
