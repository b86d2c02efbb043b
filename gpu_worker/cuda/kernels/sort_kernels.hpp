#pragma once

#include "common/algebra/bigint.hpp"
#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::cuda {

inline constexpr std::uint32_t max_fine_bits = 13;

/// One sort of a chunk's digits by bucket, in two levels, so that every counter is in shared memory.
///
/// A *bin* is 2^fine_bits neighbouring buckets of one window. The first level moves each *stretch* of scalars' digits
/// to their bins. The second sorts each bin. A crowded bin is cut into *pieces*, so that every thread block has about
/// as much to do as any other, whatever the scalars.
struct SortArguments {
    const Scalar* scalars;
    std::uint32_t count;
    Windows windows;
    /// A multiple of 32.
    std::uint32_t stretch_scalars;
    std::uint32_t fine_bits;
    std::uint32_t piece_entries;

    /// A row of `count` for each digit: twice its magnitude, plus one if it is negative. It may lie where `list` will.
    std::uint32_t* digits;
    /// For each 32 scalars, how many rows were written. Their other digits are zero.
    std::uint8_t* depths;
    /// For each bin. They start at zero.
    std::uint32_t* bin_sizes;
    /// For each stretch and bin, where the stretch's entries lie within the bin.
    std::uint32_t* stretch_offsets;
    /// For each bin, and then the total.
    std::uint32_t *first_entries, *first_pieces;
    /// The entries between the two levels: the bucket within its bin, and `Entry::term`.
    std::uint16_t* fines;
    std::uint32_t* terms;
    /// For each piece, the number of its entries in each bucket.
    std::uint32_t* piece_counts;
    BucketList list;

    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t bins() const { return windows.buckets() >> fine_bits; }
    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t window_bins() const {
        return 1U << (windows.bucket_bits() - fine_bits);
    }
};

/// The steps of the sort after `ScalarKernels::take_digits`, in order. None makes a global atomic.
struct SortKernels {
    /// One thread block, with two shared words for each warp.
    Kernel<SortArguments> place_bins;
    /// A thread block for each stretch in x and each window in y, with a shared word for each of a window's bins.
    Kernel<SortArguments> scatter_to_bins;
    /// Both take a thread block for each piece that there may be, with a shared word for each warp and each of a bin's
    /// buckets.
    Kernel<SortArguments> count_buckets;
    Kernel<SortArguments> scatter_to_buckets;

    template <class Visitor>
    void for_each(Visitor visit) const {
        visit(place_bins), visit(scatter_to_bins), visit(count_buckets), visit(scatter_to_buckets);
    }
};

const SortKernels& sort_kernels();

}  // namespace millrace::cuda
