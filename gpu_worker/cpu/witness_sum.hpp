#pragma once

#include <bit>

#include "gpu_worker/cpu/msm.hpp"
#include "gpu_worker/cpu/repeated_scalars.hpp"

namespace millrace {

/// For each group of wires with one value, the sum of their bases.
template <class F>
std::vector<Affine<F>> sum_by_group(const Bases<F>& bases, const RepeatedScalars& repeats, unsigned threads) {
    // Groups are dealt out in turn, since the large ones tend to lie together. A share's buckets fit the cache.
    constexpr std::size_t most_in_share = 1 << 16;
    std::vector<Affine<F>> sums(repeats.group_count());
    const auto shares = std::bit_ceil(std::max<std::uint32_t>(threads, sums.size() / most_in_share + 1));
    const unsigned share_bits = std::countr_zero(shares);
    const auto group_of = [&](std::size_t base) { return repeats.group_of(bases.scalar_of()[base]); };

    // Each range of bases lists its members of each share, so that no share has to look at them all.
    const std::size_t grain = bases.size() / (std::size_t{4} * threads) + 1, ranges = bases.size() / grain + 1;
    std::vector<std::vector<std::uint32_t>> members(ranges * shares);
    parallel_ranges(bases.size(), grain, [&](std::size_t begin, std::size_t end) {
        auto* const lists = &members[begin / grain * shares];
        for (std::size_t base = begin; base < end; ++base) {
            if (const std::uint32_t group = group_of(base); group != RepeatedScalars::no_group)
                lists[group & (shares - 1)].push_back(base);
        }
    });
    parallel_for(shares, [&](std::size_t share) {
        auto& buckets = BucketAccumulator<F>::of_this_thread();
        buckets.reset(0, sums.size() / shares + 1);
        for (std::size_t range = 0; range < ranges; ++range) {
            for (const std::uint32_t base : members[range * shares + share])
                buckets.add(group_of(base) >> share_bits, PointRef<F>::to(bases.places().of(base), false));
        }
        buckets.reduce();
        for (std::size_t group = share; group < sums.size(); group += shares)
            sums[group] = buckets.point_of(group >> share_bits);
    });
    return sums;
}

/// One of a proof's sums: an MSM over the key's bases, and a second over the groups of wires that repeat a value.
template <class F>
class WitnessSum {
public:
    /// As for `Msm`. `repeats` have been taken out of `scalars`, if there are any.
    WitnessSum(const Bases<F>& bases, const ScalarTable& scalars, MsmMemory& memory,
               std::shared_ptr<const MsmTables<F>> tables, std::optional<RepeatedScalars>& repeats, unsigned threads)
        : rest_(bases, scalars, memory, std::move(tables)) {
        if (!repeats) return;
        const std::vector<Affine<F>> sums = sum_by_group(bases, *repeats, threads);
        const typename Bases<F>::Source source{{reinterpret_cast<const std::byte*>(sums.data()), sums.size()},
                                               [](std::size_t group) { return static_cast<std::uint32_t>(group); }};
        group_bases_.emplace(std::vector{source}, [](std::span<const std::byte>) {});
        groups_.emplace(*group_bases_, repeats->table(), group_memory_);
    }

    void add_to(std::vector<DivisibleSum*>& sums) {
        sums.push_back(&rest_);
        if (groups_) sums.push_back(&*groups_);
    }

    /// Valid after `DivisibleSum::compute`.
    [[nodiscard]] Xyzz<F> result() const { return groups_ ? rest_.result() + groups_->result() : rest_.result(); }

private:
    Msm<F> rest_;
    std::optional<Bases<F>> group_bases_;
    MsmMemory group_memory_;
    std::optional<Msm<F>> groups_;
};

}  // namespace millrace
