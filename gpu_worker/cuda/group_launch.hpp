#pragma once

#include <algorithm>

#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/runtime.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

inline LaunchShape shape_for(const GroupKernels& group, std::uint32_t teams) {
    return {dim3(ceil_divide(teams, group_block_threads / group.team_lanes)), group_block_threads};
}

/// How many teams add a list of at most this many entries.
inline std::uint32_t teams_for(const GroupKernels& group, std::uint64_t entries, std::uint32_t multiprocessors,
                               const Tuning& tuning) {
    const std::uint32_t blocks = tuning.waves * multiprocessors * group.resident_blocks;
    return std::min<std::uint64_t>(blocks * group_block_threads / group.team_lanes,
                                   ceil_divide<std::uint64_t>(entries, tuning.min_slice));
}

}  // namespace millrace::cuda
