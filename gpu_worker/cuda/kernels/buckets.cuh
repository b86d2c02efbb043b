#pragma once

#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/kernels/point_sum.cuh"

namespace millrace::cuda {

/// A list's entries, as terms for `sum_slice`.
template <class F>
struct BaseTerms {
    using Value = typename Team<F>::Value;

    const Entry* entries;
    const Affine<F>* bases;

    [[nodiscard]] __device__ __forceinline__ Entry entry(std::uint32_t index) const { return entries[index]; }

    [[nodiscard]] __device__ __forceinline__ Affine<Value> point(const Entry& entry) const {
        if (entry.bucket == no_bucket) return {Value::zero(), Value::zero()};
        const Affine<F>& base = bases[entry.term / 2];
        const Value y = Team<F>::load(base.y);
        return {Team<F>::load(base.x), entry.term % 2 != 0 ? -y : y};
    }
};

/// The edges that an earlier launch left, as terms for `sum_slice`.
template <class F>
struct EdgeTerms {
    Edges edges;

    [[nodiscard]] __device__ __forceinline__ Entry entry(std::uint32_t index) const {
        return {edges.buckets[index], index};
    }

    [[nodiscard]] __device__ __forceinline__ const Xyzz<F>* point(const Entry& entry) const {
        return entry.bucket == no_bucket ? nullptr : static_cast<const Xyzz<F>*>(edges.sums) + entry.term;
    }
};

/// Adds this team's slice of `count` terms. Every team has as many terms as any other, however they fall in buckets.
/// The team in whose slice a bucket's run begins is the only one to touch that bucket; a team that finds a run under
/// way leaves its share as an edge. The edges of one run are adjacent, so they can be summed in the same way.
/// `is_continued` says that the first run may have begun before these terms.
template <class F, class Terms>
__device__ __forceinline__ void sum_slice(const Terms& terms, std::uint32_t count, std::uint32_t team,
                                          std::uint32_t teams, std::uint32_t slice, bool is_continued, Xyzz<F>* buckets,
                                          const Edges& edges) {
    const std::uint32_t begin = team < teams ? min(team * slice, count) : count;
    const std::uint32_t end = min(begin + slice, count);
    const Entry none{no_bucket, 0};

    Entry next = begin < end ? terms.entry(begin) : none;
    const bool under_way = begin > 0 ? terms.entry(begin - 1).bucket == next.bucket : is_continued;
    std::uint32_t bucket = under_way ? next.bucket : no_bucket;
    if (team < teams && threadIdx.x % Team<F>::lanes == 0) edges.buckets[team] = bucket;

    Xyzz<F>* home = bucket != no_bucket ? static_cast<Xyzz<F>*>(edges.sums) + team : nullptr;
    PointSum<F> sum = PointSum<F>::infinity();
    // The vote also brings lanes that took different branches back into step.
    for (std::uint32_t i = begin; any_lane(i < end); ++i) {
        const Entry entry = next;
        next = i + 1 < end ? terms.entry(i + 1) : none;
        const auto point = terms.point(entry);
        if (entry.bucket != bucket && entry.bucket != no_bucket) {
            if (home != nullptr) sum.store(*home);
            bucket = entry.bucket;
            home = buckets + bucket;
            sum = PointSum<F>::load(*home);
        }
        sum.add(point);
    }
    if (home != nullptr) sum.store(*home);
}

template <class F>
__device__ __forceinline__ Edges edges_from(const Edges& edges, std::uint32_t first) {
    return {edges.buckets + first, static_cast<Xyzz<F>*>(edges.sums) + first};
}

template <class F>
__device__ __forceinline__ Xyzz<F>* own_buckets(const BucketSets& sets) {
    return static_cast<Xyzz<F>*>(sets.first) + std::uint64_t{blockIdx.y} * sets.buckets_each;
}

template <class F, int resident_blocks>
__global__ void __launch_bounds__(group_block_threads, resident_blocks)
    accumulate(const __grid_constant__ AccumulateArguments work) {
    const AccumulateArguments::Source& source = work.sources[blockIdx.y];
    const std::uint32_t count = *source.list.size;
    const BaseTerms<F> terms{source.list.entries, static_cast<const Affine<F>*>(source.bases)};
    const std::uint32_t slice = max(ceil_divide(count, work.teams), work.min_slice);
    sum_slice(terms, count, grid_thread() / Team<F>::lanes, work.teams, slice, false, own_buckets<F>(work.buckets),
              edges_from<F>(work.edges, blockIdx.y * work.teams));
}

/// A block merges its edges level by level, between two arrays in shared memory, until one is left.
template <class F>
__global__ void __launch_bounds__(group_block_threads) merge(const MergeArguments work) {
    constexpr std::uint32_t teams = group_block_threads / Team<F>::lanes;
    const Edges shared{reinterpret_cast<std::uint32_t*>(shared_bytes + teams * 3 / 2 * sizeof(Xyzz<F>)), shared_bytes};
    const std::uint32_t first = blockIdx.x * teams * work.slice;
    Edges input = edges_from<F>(work.input, blockIdx.y * work.count + first);
    std::uint32_t count = min(teams * work.slice, work.count - first);
    for (std::uint32_t level = 0;; ++level) {
        const std::uint32_t left = ceil_divide(count, work.slice);
        const Edges output = left == 1 ? edges_from<F>(work.edges, blockIdx.y * gridDim.x + blockIdx.x)
                                       : edges_from<F>(shared, level % 2 * teams);
        sum_slice(EdgeTerms<F>{input}, count, threadIdx.x / Team<F>::lanes, left, work.slice, blockIdx.x > 0,
                  own_buckets<F>(work.buckets), output);
        if (left == 1) return;
        __syncthreads();
        input = output;
        count = left;
    }
}

/// Each step adds the upper half of each part of a window to its lower half. The parts start at 0 and at the powers of
/// two from twice the half on. What was the first part's upper half, the buckets with one index bit set, becomes a part
/// itself. All steps together take two additions for each bucket.
template <class F>
__global__ void __launch_bounds__(group_block_threads, 2) fold(const FoldArguments work) {
    constexpr std::uint32_t teams = group_block_threads / Team<F>::lanes;
    const std::uint32_t team = threadIdx.x / Team<F>::lanes;
    auto* buckets = static_cast<Xyzz<F>*>(work.buckets);
    // A team with nothing to add follows its warp through the first window's last bucket, which no step writes.
    const std::uint32_t idle = (1U << work.bucket_bits) - 1;

    MILLRACE_ROLLED
    for (std::uint32_t half_bits = work.high; half_bits-- > work.low;) {
        const std::uint32_t part_bits = half_bits - work.low + work.column_bits;
        const std::uint32_t additions = (work.bucket_bits - half_bits) << part_bits;
        MILLRACE_ROLLED
        for (std::uint32_t first = 0; first < additions; first += teams) {
            const std::uint32_t addition = first + team;
            const std::uint32_t part = addition >> part_bits;
            const std::uint32_t row = (addition & ((1U << part_bits) - 1)) >> work.column_bits;
            const std::uint32_t column = (blockIdx.x << work.column_bits) + (addition & ((1U << work.column_bits) - 1));
            const bool takes_part = addition < additions;
            const std::uint32_t lower = takes_part ? (blockIdx.y << work.bucket_bits) +
                                                         (part == 0 ? 0 : 1U << (half_bits + part)) +
                                                         (row << work.low) + column
                                                   : idle;
            const Xyzz<F>* upper = buckets + (takes_part ? lower + (1U << half_bits) : idle);
            const bool upper_is_empty = Team<F>::load(upper->zz).is_zero();
            if (!Team<F>::must_follow(takes_part && !upper_is_empty)) continue;
            PointSum<F> sum = PointSum<F>::load(buckets[lower]);
            sum.add(upper);
            if (lower != idle) sum.store(buckets[lower]);
        }
        __syncthreads();
    }
    if (work.low > 0 || team > work.bucket_bits) return;
    PointSum<F>::load(buckets[(blockIdx.y << work.bucket_bits) + (1U << team) / 2])
        .store(static_cast<Xyzz<F>*>(work.planes)[blockIdx.y * (work.bucket_bits + 1) + team]);
}

template <class F>
__global__ void __launch_bounds__(group_block_threads) precompute(const MultiplesArguments work) {
    if (grid_thread() >= work.count) return;
    Affine<F>* own = static_cast<Affine<F>*>(work.table) + std::uint64_t{grid_thread()} * work.multiples;
    own[0] = static_cast<const Affine<F>*>(work.points)[grid_thread()];
    for (std::uint32_t piece = 1; piece < work.multiples; ++piece) {
        Xyzz<F> point = Xyzz<F>::from_affine(own[piece - 1]);
        for (std::uint32_t bit = 0; bit < work.piece_bits; ++bit) point = point.doubled();
        own[piece] = point.to_affine();
    }
}

/// `resident_blocks` is the most at which `accumulate` does not spill.
template <class F, int resident_blocks>
const GroupKernels& group_kernels() {
    static const GroupKernels kernels{Team<F>::lanes,
                                      resident_blocks,
                                      sizeof(Affine<F>),
                                      {accumulate<F, resident_blocks>, "accumulate"},
                                      {merge<F>, "merge"},
                                      {fold<F>, "fold"},
                                      {precompute<F>, "precompute"}};
    return kernels;
}

}  // namespace millrace::cuda
