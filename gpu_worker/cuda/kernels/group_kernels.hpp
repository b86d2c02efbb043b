#pragma once

#include <cstddef>

#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::cuda {

inline constexpr std::uint32_t group_block_threads = 128;

/// For each team, the partial sum of a bucket whose run began in an earlier team's slice, or `no_bucket`.
struct Edges {
    std::uint32_t* buckets;
    void* sums;
};

struct AccumulateArguments {
    BucketList list;
    /// The chunk's affine points.
    const void* bases;
    std::uint32_t teams;
    std::uint32_t min_slice;
    void* buckets;
    Edges edges;
};

/// A team for every `slice` edges of the input.
struct MergeArguments {
    Edges input;
    std::uint32_t count;
    std::uint32_t slice;
    void* buckets;
    Edges edges;
};

/// A team for each of `windows * parts << half_bits` additions.
struct FoldArguments {
    void* buckets;
    std::uint32_t windows;
    std::uint32_t bucket_bits;
    std::uint32_t half_bits;

    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t parts() const { return bucket_bits - half_bits; }
    [[nodiscard]] MILLRACE_HD constexpr std::uint32_t teams() const { return windows * parts() << half_bits; }
};

/// A thread for each of `count` affine points.
struct MultiplesArguments {
    const void* points;
    std::uint32_t count;
    std::uint32_t multiples;
    std::uint32_t piece_bits;
    void* table;
};

/// The kernels that add points of one group. A team is the one or two lanes that share a point. Buckets are XYZZ.
struct GroupKernels {
    std::uint32_t team_lanes;
    /// How many blocks of `accumulate` a multiprocessor's registers hold, at least.
    std::uint32_t resident_blocks;
    std::size_t affine_bytes;

    /// Adds a list's bases to what their buckets already hold, all but the edges.
    Kernel<AccumulateArguments> accumulate;
    /// Adds edges to their buckets, and leaves fewer edges.
    Kernel<MergeArguments> merge;
    /// Run for `half_bits` from `bucket_bits - 1` down to 0, it leaves the sum of a window's buckets in bucket 0,
    /// and in bucket 2^k the sum of those whose index has bit k.
    Kernel<FoldArguments> fold;
    /// Writes each point times 1, 2^piece_bits, 2^(2 piece_bits) and so on. It runs only while a key is loaded.
    Kernel<MultiplesArguments> precompute;

    [[nodiscard]] std::size_t bucket_bytes() const { return 2 * affine_bytes; }

    template <class Visitor>
    void for_each(Visitor visit) const {
        visit(accumulate), visit(merge), visit(fold), visit(precompute);
    }
};

const GroupKernels& bn254_g1_kernels();
const GroupKernels& bn254_g2_kernels();
const GroupKernels& bls12_381_g1_kernels();
const GroupKernels& bls12_381_g2_kernels();

inline const GroupKernels& g1_kernels(CurveId curve) {
    return curve == CurveId::bn254 ? bn254_g1_kernels() : bls12_381_g1_kernels();
}

inline const GroupKernels& g2_kernels(CurveId curve) {
    return curve == CurveId::bn254 ? bn254_g2_kernels() : bls12_381_g2_kernels();
}

}  // namespace millrace::cuda
