#include "gpu_worker/cuda/memory_plan.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "gpu_worker/cuda/key_memory.hpp"

namespace millrace::cuda {
namespace {

/// Upper limits on the tuning.
struct Economy {
    std::uint64_t staging_bytes;
    std::uint32_t chunk_points;
    std::uint32_t window_bits;
};

constexpr Economy economies[] = {{~std::uint64_t{0}, ~0U, ~0U},  {gibibyte, ~0U, ~0U},
                                 {512 * mebibyte, 1U << 22, 19}, {256 * mebibyte, 1U << 20, 17},
                                 {32 * mebibyte, 1U << 18, 15},  {2 * mebibyte, 1U << 15, 11}};
/// Past this step the windows cost more than streaming would.
constexpr std::uint32_t last_mild_economy = 2;
/// Multiples take memory, and time to load, so they must save this much of a dense MSM.
constexpr std::uint64_t min_saving_percent = 5;

class Planner {
public:
    Planner(const KeySizes& key, const Device& device, const Tuning& tuning)
        : key_(key), device_(device), tuning_(tuning) {}

    /// The one with the least work among those within `max_bytes`.
    [[nodiscard]] std::optional<MemoryPlan> precomputed(std::uint64_t max_bytes, bool must_pay) const {
        std::optional<MemoryPlan> best;
        std::uint64_t least_work = ~std::uint64_t{0};
        if (must_pay)
            least_work = work(sized(Placement::resident, tuning_.min_economy)) / 100 * (100 - min_saving_percent);
        for (std::uint32_t multiples = 2; multiples <= tuning_.max_multiples; ++multiples) {
            const MemoryPlan plan = sized(Placement::precomputed, tuning_.min_economy, multiples);
            if (plan.device_bytes > max_bytes || work(plan) >= least_work) continue;
            best = plan;
            least_work = work(plan);
        }
        return best;
    }

    /// The fastest within `max_bytes`, or else the smallest.
    [[nodiscard]] MemoryPlan plain(std::uint64_t max_bytes) const {
        std::optional<MemoryPlan> smallest;
        const Placement last = tuning_.placement.value_or(Placement::all_streamed);
        for (const Placement placement :
             {Placement::resident, Placement::b1_streamed, Placement::witness_streamed, Placement::all_streamed}) {
            if (tuning_.placement && placement != last) continue;
            const std::uint32_t last_economy =
                placement == last ? std::size(economies) - 1 : std::max(last_mild_economy, tuning_.min_economy);
            // Where the bus sets the pace, memory is better spent on keeping bases than on large chunks.
            const bool is_bound_by_bus = !tuning_.placement && placement >= Placement::witness_streamed;
            for (std::uint32_t economy = std::max(tuning_.min_economy, is_bound_by_bus ? last_mild_economy : 0);
                 economy <= last_economy; ++economy) {
                const MemoryPlan plan = sized(placement, economy);
                if (plan.device_bytes <= max_bytes) return plan;
                if (!smallest || plan.device_bytes < smallest->device_bytes) smallest = plan;
            }
        }
        return *smallest;
    }

    [[nodiscard]] MemoryPlan sized(Placement placement, std::uint32_t economy, std::uint32_t multiples = 1,
                                   std::uint64_t kept_bytes = 0) const {
        const bool is_small = std::max(key_.wires, key_.rows()) <= tuning_.small_key_size;
        const bool side_by_side = is_small && economy == 0 && placement <= Placement::resident;
        MemoryPlan plan{placement, economy, multiples, side_by_side ? pipeline_depth : 1, tuning_, kept_bytes};
        const Economy& limits = economies[economy];
        plan.tuning.staging_bytes = std::min(tuning_.staging_bytes, limits.staging_bytes);
        plan.tuning.chunk_points = std::min(tuning_.chunk_points, limits.chunk_points);
        plan.tuning.min_window_bits = std::min(tuning_.min_window_bits, limits.window_bits);
        plan.tuning.max_window_bits = std::min(tuning_.max_window_bits, limits.window_bits);

        NttPlan ntt = plan_passes(key_.log_rows, tuning_);
        if (key_.derived_points) ntt.basis = QuotientBasis::derivatives;
        const KeyMemory memory(key_, device_, plan, ntt);
        plan.device_bytes = memory.arena.planned_bytes();
        for (const DeviceBases& set : memory.bases) plan.streamed_bytes += set.is_streamed() ? set.bytes() : 0;
        plan.quotient_pass_bytes = memory.quotient_sets.front()->streamed_bytes();
        for (const DeviceBases* set : memory.without_b1) plan.witness_pass_bytes += set->streamed_bytes();
        return plan;
    }

private:
    [[nodiscard]] std::uint64_t work(const MemoryPlan& plan) const {
        std::uint64_t total = 0;
        for (const std::uint64_t scalars : {key_.wires, key_.rows()}) {
            const ScalarCounts dense{scalars, scalars};
            total += cost(choose_windows(scalar_kernels(key_.curve).field_bits, dense, plan.tuning, plan.multiples),
                          dense, plan.tuning.bucket_cost);
        }
        return total;
    }

    const KeySizes& key_;
    const Device& device_;
    const Tuning& tuning_;
};

}  // namespace

std::string MemoryPlan::description() const {
    constexpr const char* names[] = {"precomputed", "resident", "B1 streamed", "all but H streamed", "all streamed"};
    std::string text = names[static_cast<std::size_t>(placement)];
    if (multiples > 1) text += fmt::format(", {} multiples", multiples);
    if (lanes > 1) text += fmt::format(", {} partitions side by side", lanes);
    if (economy > 0) text += fmt::format(", economy {}", economy);
    text += fmt::format(": {} on the device", format_bytes(device_bytes));
    if (streamed_bytes > 0) text += fmt::format(" and {} on the host", format_bytes(streamed_bytes));
    if (quotient_pass_bytes > 0)
        text += fmt::format(", of which each partition reads {}", format_bytes(quotient_pass_bytes));
    if (witness_pass_bytes > 0)
        text += fmt::format("; up to {} partitions share a reading of {}", tuning.joint_witnesses,
                            format_bytes(witness_pass_bytes));
    return text;
}

MemoryPlan plan_memory(const KeySizes& key, const Device& device, const DeviceRoom& room, const Tuning& tuning) {
    MILLRACE_CHECK(tuning.min_economy < std::size(economies) && tuning.max_multiples <= 16);
    MILLRACE_CHECK(tuning.joint_witnesses >= 1 && tuning.joint_witnesses <= 16);
    const Planner planner(key, device, tuning);
    const bool must_precompute = tuning.placement == Placement::precomputed;
    if (must_precompute || !tuning.placement) {
        const std::uint64_t max_bytes = must_precompute ? room.free_bytes : room.free_bytes / 2;
        if (const auto plan = planner.precomputed(max_bytes, !must_precompute)) return *plan;
    }
    const MemoryPlan plan = must_precompute ? planner.sized(Placement::precomputed, tuning.min_economy, 2)
                                            : planner.plain(room.total_bytes);
    // It has more bases than the key that it came from, so it cannot gain where the bus sets the pace.
    if (key.derived_points && plan.placement >= Placement::witness_streamed)
        fail(Fault::memory, "the device has too little memory to hold a derived key's bases");
    if (plan.device_bytes > room.total_bytes) {
        fail(Fault::memory,
             "a key of {} wires and {} rows needs at least {} of device memory, but the device can give only {}. Use a "
             "larger device, or the CPU back end",
             key.wires, key.rows(), format_bytes(plan.device_bytes), format_bytes(room.total_bytes));
    }
    if (plan.device_bytes > room.free_bytes) {
        fail(Fault::memory,
             "a key of {} wires and {} rows needs {} of device memory, but other keys leave only {} of {}", key.wires,
             key.rows(), format_bytes(plan.device_bytes), format_bytes(room.free_bytes),
             format_bytes(room.total_bytes));
    }
    if (plan.streamed_bytes == 0) return plan;
    const std::uint64_t unused_bytes = room.free_bytes - plan.device_bytes;
    return planner.sized(plan.placement, plan.economy, 1,
                         tuning.placement ? std::min(tuning.kept_bytes, unused_bytes)
                                          : unused_bytes - std::min(unused_bytes, tuning.spare_bytes));
}

}  // namespace millrace::cuda
