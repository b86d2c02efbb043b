#include "gpu_worker/cuda/key_memory.hpp"

#include <algorithm>

namespace millrace::cuda {

namespace {

BaseFeed::Buffers plan_feed(Arena& arena, const BaseSets& sets, const Tuning& tuning) {
    std::uint64_t bytes = 0;
    for (const DeviceBases* set : sets)
        bytes += set->is_streamed() ? std::min(set->bytes(), tuning.chunk_points * set->group().affine_bytes) : 0;
    return {arena.plan<std::byte>(bytes), arena.plan<std::byte>(bytes)};
}

}  // namespace

KeyMemory::Lane::Lane(KeyMemory& memory, const KeySizes& key, const Device& device, const MemoryPlan& plan,
                      const NttPlan& ntt)
    // While an MSM runs, only its scalars are alive: the witness, or the quotient.
    : overlay_start(std::max(key.wires, key.quotient_scalars())),
      feed_buffers(plan_feed(plan.economy > 0 ? overlaid : memory.arena, memory.with_b1, plan.tuning)),
      msm(plan.economy > 0 ? overlaid : memory.arena, device, scalar_kernels(key.curve),
          {memory.with_b1, memory.quotient_sets}, plan.tuning, memory.joint_witnesses),
      quotient(memory.arena, scalar_kernels(key.curve), ntt,
               overlay_start + ceil_divide(overlaid.overlay_bytes(), sizeof(Scalar))) {}

KeyMemory::KeyMemory(const KeySizes& key, const Device& device, const MemoryPlan& plan, const NttPlan& ntt)
    : a_index(arena, key.wires, key.a_points, plan.tuning),
      b_index(arena, key.wires, key.b_points, plan.tuning),
      l_index(arena, key.wires, key.l_points, plan.tuning),
      h_index(arena, key.quotient_scalars(), key.derived_points.value_or(key.rows()), plan.tuning),
      staging(arena, key.wires, key.rows(), plan.tuning.staging_bytes, std::max(plan.lanes, 2U)) {
    const GroupKernels& g1 = g1_kernels(key.curve);
    struct Set {
        const GroupKernels& group;
        const BaseIndex& index;
        Placement streamed_from;
        BaseStorage storage;
    };
    std::array sets{Set{g1, a_index, Placement::witness_streamed, {}},
                    Set{g1, l_index, Placement::witness_streamed, {}}, Set{g1, b_index, Placement::b1_streamed, {}},
                    Set{g2_kernels(key.curve), b_index, Placement::witness_streamed, {}},
                    Set{g1, h_index, Placement::all_streamed, {}}};
    // Every partition reads H, several share a reading of the witness's sets, and few read B1.
    std::uint64_t kept_bytes = plan.kept_bytes;
    for (const Part part : {Part::h, Part::a, Part::l, Part::b2, Part::b1}) {
        Set& set = sets.at(static_cast<std::size_t>(part));
        set.storage = {false, plan.multiples, piece_bits(scalar_kernels(key.curve).field_bits, plan.multiples)};
        if (plan.placement < set.streamed_from) continue;
        const std::uint64_t fitting = std::min(kept_bytes / set.group.affine_bytes, set.index.kept());
        set.storage.streamed = fitting < set.index.kept();
        set.storage.kept_points = set.storage.streamed ? fitting - fitting % plan.tuning.chunk_points : fitting;
        kept_bytes -= set.storage.kept_points * set.group.affine_bytes;
    }
    for (const Set& set : sets)
        with_b1.push_back(&bases.emplace_back(arena, set.group, set.index, set.storage, plan.tuning));
    quotient_sets = {with_b1.back()};
    with_b1.pop_back();
    without_b1 = {with_b1[0], with_b1[1], with_b1[3]};
    if (std::any_of(without_b1.begin(), without_b1.end(), [](const DeviceBases* set) { return set->is_streamed(); }))
        joint_witnesses = plan.tuning.joint_witnesses;
    quotient_feed_buffers = plan_feed(arena, quotient_sets, plan.tuning);
    for (std::uint32_t i = 0; i < plan.lanes; ++i) lanes.emplace_back(*this, key, device, plan, ntt);
}

void KeyMemory::allocate(const std::string& purpose) {
    arena.allocate(purpose);
    for (Lane& lane : lanes) lane.overlaid.overlay(lane.quotient.vector(0) + lane.overlay_start);
}

}  // namespace millrace::cuda
