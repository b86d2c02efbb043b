#pragma once

#include <cstddef>

#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::cuda {

inline constexpr std::uint32_t counters_per_thread = 8;

/// A thread for every `counters_per_thread` buckets. `list_size` starts at zero.
struct PlaceArguments {
    std::uint32_t* counters;
    std::uint32_t buckets;
    std::uint32_t* list_size;
};

/// Which of 32 consecutive bases are kept, and how many of their chunk were kept before them.
struct alignas(8) KeptBases {
    std::uint32_t mask;
    std::uint32_t before;
};

/// Any number of warps in x, the same in both kernels, and a target for each y.
struct FilterArguments {
    struct Target {
        const KeptBases* kept;
        /// One for each warp.
        std::uint32_t* warp_counts;
        BucketList output;
    };

    BucketList input;
    std::uint32_t multiples;
    Target targets[max_sets];
};

/// The kernels of an MSM that do no arithmetic.
struct ListKernels {
    /// For a batch's sort: turns each bucket's size into the start of its place in the list.
    Kernel<PlaceArguments> place_buckets;
    /// Together they copy, in order, the entries whose bases are kept, and number those bases afresh.
    Kernel<FilterArguments> count_kept;
    Kernel<FilterArguments> copy_kept;

    template <class Visitor>
    void for_each(Visitor visit) const {
        visit(place_buckets), visit(count_kept), visit(copy_kept);
    }
};

const ListKernels& list_kernels();

}  // namespace millrace::cuda
