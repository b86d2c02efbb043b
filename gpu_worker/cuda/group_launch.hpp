#pragma once

#include <algorithm>

#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/runtime.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

inline LaunchShape shape_for(const GroupKernels& group, std::uint32_t teams, std::uint32_t sets = 1) {
    return {dim3(ceil_divide(teams, group.block_teams()), sets), group_block_threads};
}

/// How many teams add a list of at most this many entries.
inline std::uint32_t teams_for(const GroupKernels& group, std::uint64_t entries, std::uint32_t multiprocessors,
                               const Tuning& tuning) {
    const std::uint32_t blocks = tuning.waves * multiprocessors * group.resident_blocks;
    return std::min<std::uint64_t>(blocks * group_block_threads / group.team_lanes,
                                   ceil_divide<std::uint64_t>(entries, tuning.min_slice));
}

/// How many blocks of a kernel that does no arithmetic fill the device. A multiprocessor holds 1536 threads on every
/// architecture since sm_80.
inline std::uint32_t full_grid(const Device& device) { return device.multiprocessors * 6; }

/// Adds each set's `count` edges in `first` to its buckets, and spoils both buffers. `most` is at least `count`, and
/// alone decides the number of launches.
inline void merge_edges(const Stream& stream, const GroupKernels& group, std::uint32_t sets, std::uint32_t count,
                        std::uint32_t most, const BucketSets& buckets, Edges first, Edges second,
                        const Tuning& tuning) {
    const std::uint32_t block_edges = group.block_teams() * tuning.merge_slice;
    do {
        const std::uint32_t blocks = ceil_divide(count, block_edges);
        stream.launch(group.merge, {dim3(blocks, sets), group_block_threads, group.merge_shared_bytes()},
                      {first, count, tuning.merge_slice, buckets, second});
        std::swap(first, second);
        count = blocks;
        most = ceil_divide(most, block_edges);
    } while (most > 1);
}

}  // namespace millrace::cuda
