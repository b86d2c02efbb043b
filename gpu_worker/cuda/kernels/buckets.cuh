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
template <class F, class Terms>
__device__ __forceinline__ void sum_slice(const Terms& terms, std::uint32_t count, std::uint32_t teams,
                                          std::uint32_t slice, Xyzz<F>* buckets, const Edges& edges) {
    const std::uint32_t team = grid_thread() / Team<F>::lanes;
    const std::uint32_t begin = team < teams ? min(team * slice, count) : count;
    const std::uint32_t end = min(begin + slice, count);
    const Entry none{no_bucket, 0};

    Entry next = begin < end ? terms.entry(begin) : none;
    const bool under_way = begin > 0 && terms.entry(begin - 1).bucket == next.bucket;
    std::uint32_t bucket = under_way ? next.bucket : no_bucket;
    if (team < teams && grid_thread() % Team<F>::lanes == 0) edges.buckets[team] = bucket;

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

template <class F, int resident_blocks>
__global__ void __launch_bounds__(group_block_threads, resident_blocks) accumulate(const AccumulateArguments work) {
    const std::uint32_t count = *work.list.size;
    const BaseTerms<F> terms{work.list.entries, static_cast<const Affine<F>*>(work.bases)};
    const std::uint32_t slice = max(ceil_divide(count, work.teams), work.min_slice);
    sum_slice(terms, count, work.teams, slice, static_cast<Xyzz<F>*>(work.buckets), work.edges);
}

template <class F>
__global__ void __launch_bounds__(group_block_threads) merge(const MergeArguments work) {
    sum_slice(EdgeTerms<F>{work.input}, work.count, ceil_divide(work.count, work.slice), work.slice,
              static_cast<Xyzz<F>*>(work.buckets), work.edges);
}

/// Adds the upper half of each part of a window to its lower half. The parts start at 0 and at the powers of two from
/// twice the half on. What was the first part's upper half, the buckets with one index bit set, becomes a part itself.
/// All steps together take two additions for each bucket, and each step is one addition deep.
template <class F>
__global__ void __launch_bounds__(group_block_threads) fold(const FoldArguments work) {
    const std::uint32_t team = grid_thread() / Team<F>::lanes;
    const std::uint32_t half = 1U << work.half_bits;
    const std::uint32_t part = (team >> work.half_bits) % work.parts();
    const std::uint32_t window = (team >> work.half_bits) / work.parts();
    const std::uint32_t lower = (window << work.bucket_bits) + (part == 0 ? 0 : half << part) + (team & (half - 1));
    auto* buckets = static_cast<Xyzz<F>*>(work.buckets);

    // Teams past the end follow their warp through the last bucket of window 0, which no step writes.
    const bool takes_part = team < work.teams();
    const std::uint32_t idle = (1U << work.bucket_bits) - 1;
    const Xyzz<F>* upper = buckets + (takes_part ? lower + half : idle);
    const bool upper_is_empty = Team<F>::load(upper->zz).is_zero();
    if (!Team<F>::must_follow(takes_part && !upper_is_empty)) return;
    PointSum<F> sum = PointSum<F>::load(buckets[takes_part ? lower : idle]);
    sum.add(upper);
    if (takes_part) sum.store(buckets[lower]);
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
