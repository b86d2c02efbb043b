#pragma once

#include <deque>

#include "gpu_worker/cuda/memory_plan.hpp"
#include "gpu_worker/cuda/msm.hpp"
#include "gpu_worker/cuda/quotient.hpp"
#include "gpu_worker/cuda/staging.hpp"

namespace millrace::cuda {

/// A key's sets of bases. The numbers also name their shared copies.
enum class Part : std::uint8_t { a, l, b1, b2, h };

/// Every array that a key has on the device. Making one calls no CUDA function and allocates nothing there, so the
/// planner measures the very layout that the loader allocates.
struct KeyMemory {
    /// What one partition at a time computes in. The witness lies in the vectors' place, before they arrive.
    struct Lane {
        Lane(KeyMemory& memory, const KeySizes& key, const Device& device, const MemoryPlan& plan, const NttPlan& ntt);

        /// The MSMs' arrays, if they lie over the vectors, from `overlay_start` on.
        Arena overlaid;
        std::uint64_t overlay_start;
        /// For the witness's sets, which come together.
        BaseFeed::Buffers feed_buffers;
        Msm msm;
        Quotient quotient;
    };

    KeyMemory(const KeySizes& key, const Device& device, const MemoryPlan& plan, const NttPlan& ntt);
    KeyMemory(const KeyMemory&) = delete;
    KeyMemory& operator=(const KeyMemory&) = delete;

    /// As `Arena::allocate`.
    void allocate(const std::string& purpose);

    [[nodiscard]] const BaseSets& witness_sets(B1Sum b1) const { return b1 == B1Sum::compute ? with_b1 : without_b1; }

    Arena arena;
    BaseIndex a_index, b_index, l_index, h_index;
    /// By `Part`.
    std::deque<DeviceBases> bases;
    BaseSets with_b1, without_b1, quotient_sets;
    /// H's have memory of their own, so that they fill during the NTTs.
    BaseFeed::Buffers quotient_feed_buffers;
    /// How many witnesses share a pass over their bases: 1 unless some of those are streamed.
    std::uint32_t joint_witnesses = 1;
    StagingMemory staging;
    std::deque<Lane> lanes;
};

}  // namespace millrace::cuda
