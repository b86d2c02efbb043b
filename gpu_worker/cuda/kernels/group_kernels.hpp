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

/// The buckets of several sets of bases, one set after another. A launch has a set for each y.
struct BucketSets {
    void* first;
    std::uint32_t buckets_each;
};

struct AccumulateArguments {
    struct Source {
        BucketList list;
        /// The chunk's affine points.
        const void* bases;
    };

    Source sources[max_sets];
    std::uint32_t teams;
    std::uint32_t min_slice;
    BucketSets buckets;
    /// `teams` for each set.
    Edges edges;
};

/// A thread block for every `slice` times its teams of each set's `count` edges. It needs `merge_shared_bytes`.
struct MergeArguments {
    Edges input;
    std::uint32_t count;
    std::uint32_t slice;
    BucketSets buckets;
    /// One for each thread block.
    Edges edges;
};

/// The steps for the bits of a bucket's index from `high - 1` down to `low`. They never mix buckets that differ in a
/// lower bit, so a thread block in x takes 2^column_bits values of those bits. There is one in y for each window.
struct FoldArguments {
    void* buckets;
    std::uint32_t bucket_bits;
    std::uint32_t high, low;
    std::uint32_t column_bits;
    void* planes;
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
    /// Adds edges to their buckets, and leaves one for each thread block. The first block's is always `no_bucket`.
    Kernel<MergeArguments> merge;
    /// Run from `bucket_bits` down to 0, it writes each window's planes: the sum of its buckets, and then for each k
    /// the
    /// sum of those whose index has bit k.
    Kernel<FoldArguments> fold;
    /// Writes each point times 1, 2^piece_bits, 2^(2 piece_bits) and so on. It runs only while a key is loaded.
    Kernel<MultiplesArguments> precompute;

    [[nodiscard]] std::size_t bucket_bytes() const { return 2 * affine_bytes; }
    [[nodiscard]] std::uint32_t block_teams() const { return group_block_threads / team_lanes; }
    /// Room for an edge of every team, and of every second one.
    [[nodiscard]] std::size_t merge_shared_bytes() const {
        return block_teams() * 3 / 2 * (bucket_bytes() + sizeof(std::uint32_t));
    }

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
