// The host's plans, at sizes that the emulator cannot run.
#include "gpu_worker/cuda/windows.hpp"

#include <gtest/gtest.h>

#include "gpu_worker/cuda/ntt_plan.hpp"

namespace millrace::cuda {
namespace {

TEST(Windows, CoverTheFieldExactlyAtEveryWidth) {
    for (const std::uint32_t field_bits : {254, 255}) {
        for (std::uint32_t max_bits = 2; max_bits <= 24; ++max_bits) {
            const Windows windows = split_into_windows(field_bits, max_bits);
            std::uint32_t covered = 0;
            for (std::uint32_t window = 0; window < windows.count; ++window) covered += windows.width(window);
            EXPECT_EQ(covered, field_bits);
            EXPECT_LE(windows.bits, max_bits);
            EXPECT_LE(plane_count(windows), max_plane_count);
        }
    }
}

TEST(Windows, ShrinkWithTheWideScalarsAndStayWithinTheKeysMemory) {
    const Tuning tuning;
    for (const std::uint64_t total : {1ULL, 1000ULL, 1ULL << 20, 130'000'000ULL, 1ULL << 32}) {
        const Windows dense = choose_windows(255, {total, total}, tuning);
        const std::uint64_t chunk = std::min<std::uint64_t>(total, tuning.chunk_points);
        for (std::uint64_t wide = total; wide > 0; wide /= 3) {
            const Windows windows = choose_windows(255, {total, wide}, tuning);
            EXPECT_LE(windows.buckets(), dense.buckets());
            EXPECT_LE(max_entries(windows, {total, wide}, chunk), chunk * dense.count);
        }
        const Windows narrowest = choose_windows(255, {total, 0}, tuning);
        EXPECT_LE(narrowest.bits, 10);
        EXPECT_LE(narrowest.digits(), 2 * dense.digits());
    }
    EXPECT_EQ(choose_windows(254, {1 << 20, 1 << 20}, tuning).bits, 16);
}

TEST(NttPlan, TakesThreePassesAndUnderTenMebibytesOfTablesForTheLargestBn254Domain) {
    const NttPlan plan = plan_ntt(zkey_domain<Bn254>(28), {});
    ASSERT_EQ(plan.outer_passes.size(), 2);
    EXPECT_EQ(plan.outer_passes[0].stages + plan.outer_passes[1].stages + plan.tile_bits, 28);
    EXPECT_LT((plan.low_powers.size() + plan.high_powers.size() + plan.tile_scales.size()) * sizeof(Scalar), 10 << 20);
}

}  // namespace
}  // namespace millrace::cuda
