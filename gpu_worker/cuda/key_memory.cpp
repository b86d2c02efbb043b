#include "gpu_worker/cuda/key_memory.hpp"

#include <algorithm>

namespace millrace::cuda {

KeyMemory::Lane::Lane(KeyMemory& memory, const KeySizes& key, const Device& device, const MemoryPlan& plan,
                      const NttPlan& ntt)
    // While an MSM runs, only its scalars are alive: the witness, or the quotient.
    : overlay_start(std::max(key.wires, key.rows())),
      msm(plan.economy > 0 ? overlaid : memory.arena, device, scalar_kernels(key.curve),
          {memory.with_b1, memory.quotient_sets}, plan.tuning),
      quotient(memory.arena, scalar_kernels(key.curve), ntt,
               overlay_start + ceil_divide(overlaid.overlay_bytes(), sizeof(Scalar))) {}

KeyMemory::KeyMemory(const KeySizes& key, const Device& device, const MemoryPlan& plan, const NttPlan& ntt)
    : a_index(arena, key.wires, key.a_points, plan.tuning),
      b_index(arena, key.wires, key.b_points, plan.tuning),
      l_index(arena, key.wires, key.l_points, plan.tuning),
      h_index(key.rows(), plan.tuning),
      staging(arena, key.wires, key.rows(), plan.tuning.staging_bytes, std::max(plan.lanes, 2U)) {
    std::uint64_t feed_bytes = 0;
    const auto add = [&](const GroupKernels& group, const BaseIndex& index, Placement streamed_from) {
        const BaseStorage storage{plan.placement >= streamed_from, plan.multiples,
                                  piece_bits(scalar_kernels(key.curve).field_bits, plan.multiples)};
        const DeviceBases& set = bases.emplace_back(arena, group, index, storage, plan.tuning);
        const std::uint64_t chunk_bytes = std::min(set.bytes(), plan.tuning.chunk_points * group.affine_bytes);
        if (storage.streamed) feed_bytes = std::max(feed_bytes, chunk_bytes);
        return &set;
    };
    const GroupKernels& g1 = g1_kernels(key.curve);
    const DeviceBases* a = add(g1, a_index, Placement::all_streamed);
    const DeviceBases* l = add(g1, l_index, Placement::all_streamed);
    const DeviceBases* b1 = add(g1, b_index, Placement::b1_streamed);
    const DeviceBases* b2 = add(g2_kernels(key.curve), b_index, Placement::all_streamed);
    quotient_sets = {add(g1, h_index, Placement::h_streamed)};
    with_b1 = {a, l, b1, b2};
    without_b1 = {a, l, b2};

    for (DeviceArray<std::byte>& buffer : feed_buffers) buffer = arena.plan<std::byte>(feed_bytes);
    for (std::uint32_t i = 0; i < plan.lanes; ++i) lanes.emplace_back(*this, key, device, plan, ntt);
}

void KeyMemory::allocate(const std::string& purpose) {
    arena.allocate(purpose);
    for (Lane& lane : lanes) lane.overlaid.overlay(lane.quotient.vector(0) + lane.overlay_start);
}

}  // namespace millrace::cuda
