#pragma once

#include "gpu_worker/cpu/msm.hpp"
#include "gpu_worker/cpu/repeated_scalars.hpp"

namespace millrace {

/// For each group of wires with one value, the sum of their bases.
template <class F>
std::vector<Affine<F>> sum_by_group(const Bases<F>& bases, const RepeatedScalars& repeats, unsigned threads) {
    // Groups are dealt out in turn, since the large ones tend to lie together. A share's buckets fit the cache.
    constexpr std::size_t most_in_share = 1 << 16;
    std::vector<Affine<F>> sums(repeats.group_count());
    const std::size_t shares = std::max<std::size_t>(threads, sums.size() / most_in_share + 1);
    parallel_for(shares, [&](std::size_t share) {
        auto& buckets = BucketAccumulator<F>::of_this_thread();
        buckets.reset(0, sums.size() / shares + 1);
        for (std::size_t base = 0; base < bases.size(); ++base) {
            const std::uint32_t group = repeats.group_of(bases.scalar_of()[base]);
            if (group != RepeatedScalars::no_group && group % shares == share)
                buckets.add(group / shares, PointRef<F>::to(&bases.points()[base], false));
        }
        buckets.reduce();
        for (std::size_t group = share; group < sums.size(); group += shares)
            sums[group] = buckets.point_of(group / shares);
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
