#include "gpu_worker/cpu/repeated_scalars.hpp"

#include <atomic>
#include <utility>

#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

constexpr std::size_t wire_grain = 1 << 14;

/// Shorter scalars take too few additions to gain from sharing.
bool is_worth_sharing(const ScalarTable& scalars, std::size_t wire) { return scalars.bit_lengths[wire] > 128; }

std::uint64_t hash_of(const SignedScalar& scalar) {
    const Limb* const limb = scalar.word.limb;
    return (limb[0] ^ std::rotl(limb[1], 21) ^ std::rotl(limb[2], 42) ^ limb[3]) * 0x9e3779b97f4a7c15;
}

/// Whether one wide wire in 16 repeats another. The sample is chosen by value, so that it has all of a value's wires or
/// none.
bool repeats_enough(const ScalarTable& scalars, std::size_t wires) {
    constexpr std::size_t sampled_share = 64, most_in_part = wire_grain / 16, least_repeats = 1024;
    std::vector<std::vector<std::uint64_t>> parts((wires + wire_grain - 1) / wire_grain);
    std::atomic<std::size_t> wide = 0;
    parallel_ranges(wires, wire_grain, [&](std::size_t begin, std::size_t end) {
        std::vector<std::uint64_t>& part = parts[begin / wire_grain];
        std::size_t own_wide = 0;
        for (std::size_t wire = begin; wire < end; ++wire) {
            if (!is_worth_sharing(scalars, wire)) continue;
            ++own_wide;
            const std::uint64_t hash = hash_of(scalars.values[wire]);
            if (hash <= UINT64_MAX / sampled_share && part.size() < most_in_part) part.push_back(hash);
        }
        wide += own_wide;
    });
    std::vector<std::uint64_t> sample;
    for (const auto& part : parts) sample.insert(sample.end(), part.begin(), part.end());
    std::sort(sample.begin(), sample.end());
    const std::size_t repeats = sample.end() - std::unique(sample.begin(), sample.end());
    return repeats * sampled_share >= std::max(least_repeats, wide / 16);
}

/// Gives each wide wire one that has its value, the same for all such wires: itself, if it is the only one.
void find_leaders(const ScalarTable& scalars, std::span<std::uint32_t> leaders,
                  HostBuffer<std::uint32_t>& slot_memory) {
    // A wire that finds no slot soon stays alone, so that no witness can make this slow.
    constexpr unsigned max_probes = 16;
    constexpr std::uint32_t empty = RepeatedScalars::no_group;
    const std::span<std::uint32_t> slots = slot_memory.take(leaders.size() * 3 / 2 + max_probes);
    parallel_ranges(slots.size(), 16 * wire_grain,
                    [&](std::size_t begin, std::size_t end) { std::fill_n(&slots[begin], end - begin, empty); });
    parallel_ranges(leaders.size(), wire_grain, [&](std::size_t begin, std::size_t end) {
        for (auto wire = static_cast<std::uint32_t>(begin); wire < end; ++wire) {
            leaders[wire] = wire;
            if (!is_worth_sharing(scalars, wire)) continue;
            const SignedScalar& value = scalars.values[wire];
            const auto first = static_cast<std::size_t>(DoubleLimb{hash_of(value)} * (slots.size() - max_probes) >> 64);
            for (std::uint32_t& slot : slots.subspan(first, max_probes)) {
                std::uint32_t held = empty;
                if (std::atomic_ref(slot).compare_exchange_strong(held, wire, std::memory_order_relaxed)) break;
                if (scalars.values[held].word != value.word) continue;
                leaders[wire] = held;
                break;
            }
        }
    });
}

}  // namespace

std::optional<RepeatedScalars> RepeatedScalars::take_from(const ScalarTable& scalars, std::size_t wires,
                                                          RepeatMemory& memory) {
    if (!repeats_enough(scalars, wires)) return std::nullopt;
    const std::span<std::uint32_t> leaders = memory.groups.take(wires);
    find_leaders(scalars, leaders, memory.slots);

    // Each group will have a point in every sum, so their number is bounded. At this share they still fit in the
    // working memory that `CircuitFiles::needs` counts.
    const std::size_t most_groups = wires / 12;
    RepeatedScalars repeats;
    repeats.group_of_wire_ = memory.slots.take(wires);
    std::fill(repeats.group_of_wire_.begin(), repeats.group_of_wire_.end(), no_group);
    for (std::size_t wire = 0; wire < wires; ++wire) {
        if (leaders[wire] == wire) continue;
        std::uint32_t& group = repeats.group_of_wire_[leaders[wire]];
        if (group == no_group && repeats.group_count() < most_groups) {
            group = repeats.group_count();
            repeats.values_.push_back(scalars.values[wire]);
            repeats.bit_lengths_.push_back(scalars.bit_lengths[wire]);
        }
        repeats.group_of_wire_[wire] = group;
    }
    parallel_ranges(wires, wire_grain, [&](std::size_t begin, std::size_t end) {
        for (std::size_t wire = begin; wire < end; ++wire) {
            if (repeats.group_of_wire_[wire] == no_group) continue;
            scalars.values[wire] = {};
            scalars.bit_lengths[wire] = 0;
        }
    });
    return repeats;
}

void RepeatedScalars::put_back(const ScalarTable& scalars) const {
    parallel_ranges(group_of_wire_.size(), wire_grain, [&](std::size_t begin, std::size_t end) {
        for (std::size_t wire = begin; wire < end; ++wire) {
            const std::uint32_t group = group_of_wire_[wire];
            if (group == no_group) continue;
            scalars.values[wire] = values_[group];
            scalars.bit_lengths[wire] = bit_lengths_[group];
        }
    });
}

}  // namespace millrace
