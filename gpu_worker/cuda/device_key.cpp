#include "gpu_worker/cuda/device_key.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace millrace::cuda {

std::vector<PhaseTime> Slot::phases() const {
    return {{"upload", uploaded.ms_since(upload_begun)},
            {"unpack", unpacked.ms_since(begun)},
            {"ntt", transformed.ms_since(unpacked)},
            {"msm_witness", witness_summed.ms_since(transformed)},
            {"msm_h", finished.ms_since(witness_summed)}};
}

DeviceKey::DeviceKey(Queues& queues, KeySource source, const Tuning& tuning)
    : queues_(queues),
      kernels_(scalar_kernels(source.curve)),
      a_index_(arena_, source.wires, {source.a}, tuning),
      b_index_(arena_, source.wires, {source.b1, source.b2}, tuning),
      l_index_(arena_, source.wires, {source.l}, tuning),
      h_index_(std::uint64_t{1} << source.ntt.size_bits, tuning),
      a_(arena_, source.a.group, a_index_),
      b1_(arena_, source.b1.group, b_index_),
      b2_(arena_, source.b2.group, b_index_),
      l_(arena_, source.l.group, l_index_),
      h_(arena_, source.h.group, h_index_),
      witness_(arena_.plan<Scalar>(source.wires)),
      quotient_(arena_, kernels_, std::move(source.ntt)),
      msm_(arena_, queues.device, kernels_, {witness_sets(B1Sum::compute), {&h_}}, tuning) {
    device().select();
    slots_.reserve(pipeline_depth);
    for (unsigned i = 0; i < pipeline_depth; ++i) {
        slots_.push_back({Staging(arena_, source.wires, quotient_.size()),
                          PinnedMemory(max_plane_bytes(witness_sets(B1Sum::compute))),
                          PinnedMemory(max_plane_bytes({&h_}))});
    }
    arena_.allocate(fmt::format("a key of {} wires and {} rows", source.wires, quotient_.size()));

    // A stream of its own, so that other keys' partitions do not queue behind it.
    const Stream stream;
    quotient_.upload_tables(stream);
    for (const BaseIndex* index : {&a_index_, &b_index_, &l_index_}) index->upload(stream);
    a_.upload(stream, source.a, tuning);
    b1_.upload(stream, source.b1, tuning);
    b2_.upload(stream, source.b2, tuning);
    l_.upload(stream, source.l, tuning);
    h_.upload(stream, source.h, tuning);
}

BaseSets DeviceKey::witness_sets(B1Sum b1) const {
    return b1 == B1Sum::compute ? BaseSets{&a_, &l_, &b1_, &b2_} : BaseSets{&a_, &l_, &b2_};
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
    MILLRACE_CHECK(partition[VectorId::witness].size == a_index_.scalars() && rows <= quotient_.size());
    MILLRACE_CHECK(partition[VectorId::b].size == rows &&
                   partition[VectorId::c].size == (partition.c_is_derived ? 0 : rows));
    device().select();
    Slot& slot = take_slot();
    try {
        const std::lock_guard lock(queues_.mutex);
        queues_.upload.record(slot.upload_begun);
        slot.staging.enqueue_upload(queues_.upload, partition,
                                    {witness_.data(), quotient_.vector(0), quotient_.vector(1), quotient_.vector(2)});
        queues_.upload.record(slot.uploaded);
        enqueue_kernels(slot, partition, b1);
    } catch (...) {
        // No event marks the end of the part that was enqueued.
        queues_.upload.await_quietly();
        queues_.compute.await_quietly();
        release(slot);
        throw;
    }
    return slot;
}

void DeviceKey::enqueue_kernels(Slot& slot, const PartitionView& partition, B1Sum b1) {
    const Stream& stream = queues_.compute;
    stream.follow(slot.uploaded);
    stream.record(slot.begun);

    slot.staging.enqueue_unpack(stream, kernels_);
    const std::uint64_t rows = partition[VectorId::a].size;
    for (unsigned vector = 0; vector < (partition.c_is_derived ? 2U : 3U); ++vector) {
        stream.zero(quotient_.vector(vector) + rows, (quotient_.size() - rows) * sizeof(Scalar));
    }
    stream.record(slot.unpacked);

    quotient_.enqueue(stream, partition.c_is_derived ? ThirdVector::derived : ThirdVector::given);
    stream.record(slot.transformed);

    slot.witness_windows = msm_.enqueue(stream, witness_.data(), count_wide(partition[VectorId::witness]),
                                        witness_sets(b1), slot.witness_planes.as<std::byte>());
    stream.record(slot.witness_summed);

    slot.quotient_windows =
        msm_.enqueue(stream, quotient_.vector(0), quotient_.size(), {&h_}, slot.quotient_planes.as<std::byte>());
    stream.record(slot.finished);
}

void DeviceKey::release(Slot& slot) noexcept {
    // If this fails, so has the device, and it reads nothing more.
    cudaEventSynchronize(slot.finished.handle());
    const std::lock_guard lock(slots_mutex_);
    slot.taken = false;
}

}  // namespace millrace::cuda
