#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/pair_adder.hpp"

namespace millrace {

/// Pippenger's buckets, added to in affine batches.
///
/// A bucket holds a reference to at most one point. A second point takes it out, the two join the batch, and their
/// sum comes back later like any other point. So no two pairs of a batch depend on each other, and a crowded bucket
/// is summed as a tree at full speed. There is no sorting and no case for conflicts.
template <class F>
class BucketAccumulator {
public:
    static constexpr std::size_t default_batch_size = 1024;

    explicit BucketAccumulator(std::size_t batch_size = default_batch_size)
        : pairs_(batch_size), pair_buckets_(batch_size) {}

    /// Its memory lasts from one sum to the next.
    static BucketAccumulator& of_this_thread() {
        static thread_local BucketAccumulator buckets;
        return buckets;
    }

    /// Starts again with `sets` runs of 2^log_buckets empty buckets. Each gives its own sum, and all share inversions.
    void reset(unsigned log_buckets, std::size_t sets = 1) {
        log_buckets_ = log_buckets;
        sets_ = sets;
        buckets_ = bucket_memory_.take(first_row_of(sets));
        std::fill(buckets_.begin(), buckets_.end(), PointRef<F>{});
        // Alive at once: a point in each bucket, and two operands and a sum for each pair.
        const std::span<Affine<F>> points = point_memory_.take(buckets_.size() + 3 * pairs_.size());
        next_fresh_ = points.data();
        recycled_ = recycled_memory_.take(points.size() + 1).data();
        recycled_count_ = 0;
        pair_count_ = waiting_count_ = 0;
    }

    /// The point must stay in place until the sums have been taken.
    void add(std::size_t bucket, PointRef<F> point) {
        // Where a pair goes depends on every earlier bucket, so a bucket that is not in cache would hold up all that
        // follow.
        __builtin_prefetch(&buckets_[bucket]);
        waiting_[waiting_count_++] = {static_cast<std::uint32_t>(bucket), point};
        if (waiting_count_ == waiting_.size()) offer_waiting();
    }

    /// Ends the additions.
    void reduce() {
        drain();
        if (!uses_grid()) return;
        // Seen as a grid, bucket i has the weight row * columns + (column + 1). Summing each row and each column
        // costs two affine additions a bucket, half of what running sums would.
        for (std::size_t set = 0; set < sets_; ++set) {
            const PointRef<F>* const buckets = &buckets_[set * bucket_count()];
            const std::size_t first_row = first_row_of(set), first_column = first_row + row_count();
            for (std::size_t i = 0; i < bucket_count(); ++i) {
                if (buckets[i].is_null()) continue;
                const PointRef<F> borrowed{buckets[i].word & ~PointRef<F>::owned_bit};
                if (i >= column_count()) add(first_row + (i >> log_columns()), borrowed);
                add(first_column + (i & (column_count() - 1)), borrowed);
            }
        }
        drain();
    }

    /// Of a set's buckets: with bucket i counted i + 1 times, and once.
    struct Sums {
        Xyzz<F> weighted, plain;
    };

    /// Valid after `reduce`.
    [[nodiscard]] Sums sums_of(std::size_t set) const {
        if (!uses_grid()) return running_sums(buckets_.subspan(set * bucket_count(), bucket_count()));
        Xyzz<F> rows = running_sums(buckets_.subspan(first_row_of(set) + 1, row_count() - 1)).weighted;
        for (unsigned i = 0; i < log_columns(); ++i) rows = rows.doubled();
        Sums sums = running_sums(buckets_.subspan(first_row_of(set) + row_count(), column_count()));
        sums.weighted += rows;
        return sums;
    }

    /// Valid after `reduce`, for sets of one bucket.
    [[nodiscard]] Affine<F> point_of(std::size_t set) const { return buckets_[set].value(); }

    /// Reduces a single set to the sum of (offset + i + 1) times bucket i.
    Xyzz<F> weighted_sum(Limb offset = 0) {
        reduce();
        const Sums sums = sums_of(0);
        return offset == 0 ? sums.weighted : sums.weighted + multiply(sums.plain, BigInt<1>{offset});
    }

private:
    /// With fewer buckets in a set the grid saves nothing, and with fewer in all its inversions cost more than it
    /// saves.
    [[nodiscard]] bool uses_grid() const { return bucket_count() >= 16 && sets_ * bucket_count() >= 64; }

    [[nodiscard]] unsigned log_columns() const { return (log_buckets_ + 1) / 2; }
    [[nodiscard]] std::size_t bucket_count() const { return std::size_t{1} << log_buckets_; }
    [[nodiscard]] std::size_t column_count() const { return std::size_t{1} << log_columns(); }
    [[nodiscard]] std::size_t row_count() const { return bucket_count() >> log_columns(); }
    [[nodiscard]] std::size_t first_row_of(std::size_t set) const {
        return sets_ * bucket_count() + set * (row_count() + column_count());
    }

    /// The way into the batch. As a local copy it stays in registers, where members would be read again after each
    /// store.
    struct Inlet {
        PointRef<F>* buckets;
        PointPair<F>* pairs;
        std::uint32_t* pair_buckets;
        std::size_t count;

        /// Without a branch: the pair is always written, and counted only if the bucket held a point.
        void offer(std::size_t bucket, PointRef<F> point) {
            const PointRef<F> held = buckets[bucket];
            pairs[count].left = held;
            pairs[count].right = point;
            pair_buckets[count] = static_cast<std::uint32_t>(bucket);
            const std::uintptr_t paired = held.is_null() ? 0 : 1;
            buckets[bucket] = {point.word & (paired - 1)};
            count += paired;
        }
    };

    Inlet open_inlet(std::size_t count) { return {buckets_.data(), pairs_.data(), pair_buckets_.data(), count}; }

    [[gnu::noinline]] void offer_waiting() {
        Inlet inlet = open_inlet(pair_count_);
        const std::size_t batch_size = pairs_.size();
        for (const Waiting& each : std::span(waiting_).first(std::exchange(waiting_count_, 0))) {
            inlet.offer(each.bucket, each.point);
            while (inlet.count == batch_size) inlet.count = add_batch(batch_size);
        }
        pair_count_ = inlet.count;
    }

    /// Adds the first `count` pairs. Returns how many new ones their sums have made.
    [[gnu::noinline]] std::size_t add_batch(std::size_t count) {
        const std::span<PointPair<F>> batch(pairs_.data(), count);
        Affine<F>** const bottom = recycled_;
        Affine<F>** top = bottom + recycled_count_;
        for (PointPair<F>& pair : batch) {
            // The memory freed last is the likeliest to be in cache.
            const Affine<F>* memory = top != bottom ? *--top : next_fresh_++;
            pair.sum = {PointRef<F>::to(memory, pair.left.is_negated()).word | PointRef<F>::owned_bit};
        }
        adder_.add(batch);
        const auto recycle = [&top](PointRef<F> point) {
            *top = point.point();
            top += point.is_owned() ? 1 : 0;
        };
        Inlet inlet = open_inlet(0);
        for (std::size_t i = 0; i < count; ++i) {
            __builtin_prefetch(&inlet.buckets[inlet.pair_buckets[std::min(i + 16, count - 1)]]);
            const PointPair<F> pair = batch[i];  // A copy: `offer` writes pairs up to index i.
            recycle(pair.left);
            recycle(pair.right);
            if (pair.cancelled()) {
                recycle(pair.sum);
            } else {
                inlet.offer(inlet.pair_buckets[i], pair.sum);
            }
        }
        recycled_count_ = top - bottom;
        return inlet.count;
    }

    void drain() {
        offer_waiting();
        while (pair_count_ > 0) pair_count_ = add_batch(pair_count_);
    }

    static Sums running_sums(std::span<const PointRef<F>> points) {
        Sums sums{};
        for (std::size_t i = points.size(); i-- > 0;) {
            sums.plain += points[i].value();
            sums.weighted += sums.plain;
        }
        return sums;
    }

    struct Waiting {
        std::uint32_t bucket;
        PointRef<F> point;
    };

    std::array<Waiting, 128> waiting_;
    std::uint32_t waiting_count_ = 0;
    PairAdder<F> adder_;
    std::vector<PointPair<F>> pairs_;
    std::vector<std::uint32_t> pair_buckets_;
    std::size_t pair_count_ = 0;

    unsigned log_buckets_ = 0;
    std::size_t sets_ = 1;
    /// All sets' buckets, then for each its grid's rows and columns.
    std::span<PointRef<F>> buckets_;
    Affine<F>* next_fresh_ = nullptr;
    Affine<F>** recycled_ = nullptr;
    std::size_t recycled_count_ = 0;

    HostBuffer<PointRef<F>> bucket_memory_;
    HostBuffer<Affine<F>> point_memory_;
    HostBuffer<Affine<F>*> recycled_memory_;
};

}  // namespace millrace
