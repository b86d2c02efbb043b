// Memory plans, at sizes that the emulator cannot run.
#include "gpu_worker/cuda/memory_plan.hpp"

#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::cuda {
namespace {

using ::testing::ContainsRegex;
using ::testing::ThrowsMessage;

/// Filecoin's PoRep. A is 99.7% dense and so is stored whole; B is 25.4% dense.
constexpr KeySizes porep{CurveId::bls12_381, 130'170'221, 27, 130'170'221, 33'063'236, 130'170'221};
constexpr KeySizes million{CurveId::bn254, 1 << 20, 20, 1 << 20, 1 << 19, 1 << 20};

MemoryPlan plan_for(const KeySizes& key, std::uint64_t total_bytes, std::optional<std::uint64_t> free_bytes = {}) {
    return plan_memory(key, {.multiprocessors = 132}, {total_bytes, free_bytes.value_or(total_bytes)}, {});
}

/// Less a context and the margin.
MemoryPlan plan_for_card(const KeySizes& key, std::uint64_t card_bytes) {
    const MemoryPlan plan = plan_for(key, card_bytes - 768 * mebibyte);
    ::testing::Test::RecordProperty(std::to_string(card_bytes >> 20), plan.description());
    return plan;
}

TEST(MemoryPlan, KeepsPorepResidentOnAnEightyGigabyteCard) {
    const MemoryPlan plan = plan_for_card(porep, 81'559 * mebibyte);
    EXPECT_EQ(plan.placement, Placement::resident);
    EXPECT_EQ(plan.economy, 0);
    EXPECT_GT(plan.device_bytes, (44 + 12) * gibibyte);
    EXPECT_EQ(plan.streamed_bytes, 0);
}

TEST(MemoryPlan, KeepsPorepsHFirstAndThenAsMuchAsLeavesRoomForASmallKey) {
    for (const std::uint64_t card_bytes : {49'140 * mebibyte, 32'607 * mebibyte, 24'564 * mebibyte}) {
        const MemoryPlan plan = plan_for_card(porep, card_bytes);
        EXPECT_EQ(plan.quotient_pass_bytes == 0, card_bytes > 30 * gibibyte);
        EXPECT_THAT(card_bytes - 768 * mebibyte - plan.device_bytes,
                    ::testing::AllOf(::testing::Ge(gibibyte), ::testing::Lt(2 * gibibyte)));
    }
}

TEST(MemoryPlan, MovesUnderEighteenGibibytesForEachOfTenPorepPartitionsOnASixteenGigabyteCard) {
    constexpr std::uint64_t packed_partition_bytes = 543'000'000;
    for (const std::uint64_t card_bytes : {16'376 * mebibyte, 15'360 * mebibyte}) {
        const MemoryPlan plan = plan_for_card(porep, card_bytes);
        const std::uint64_t passes = ceil_divide(10U, plan.tuning.joint_witnesses);
        EXPECT_LE(plan.quotient_pass_bytes + packed_partition_bytes + passes * plan.witness_pass_bytes / 10,
                  18 * gibibyte);
    }
}

TEST(MemoryPlan, StreamsPorepOnSixteenGigabyteCardsWithWideWindows) {
    for (const std::uint64_t card_bytes : {16'376 * mebibyte, 15'360 * mebibyte}) {
        const MemoryPlan plan = plan_for_card(porep, card_bytes);
        EXPECT_EQ(plan.placement, Placement::all_streamed);
        EXPECT_EQ(plan.streamed_bytes / gibibyte, 44);
        EXPECT_GE(plan.tuning.max_window_bits, 17);
    }
}

TEST(MemoryPlan, RefusesPorepOnATwelveGigabyteCardWithTheNumbers) {
    EXPECT_THAT([] { plan_for(porep, 11 * gibibyte); },
                ThrowsMessage<Error>(ContainsRegex("134217728 rows needs at least 12\\.[0-9]+ GiB.* only 11")));
}

TEST(MemoryPlan, StreamsMoreAsTheDeviceShrinksAndAlwaysFitsIt) {
    emulator::take_record();
    std::vector<Placement> seen;
    for (std::uint64_t total_bytes = 300 * gibibyte; total_bytes >= 13 * gibibyte; total_bytes -= gibibyte) {
        const MemoryPlan plan = plan_for(porep, total_bytes);
        EXPECT_LE(plan.device_bytes, total_bytes);
        if (seen.empty() || seen.back() != plan.placement) seen.push_back(plan.placement);
    }
    EXPECT_THAT(seen, ::testing::ElementsAre(Placement::resident, Placement::b1_streamed, Placement::witness_streamed,
                                             Placement::all_streamed));
    EXPECT_THAT(emulator::take_record().calls, ::testing::IsEmpty());
}

TEST(MemoryPlan, PrecomputesOnlyWithinHalfOfWhatIsFree) {
    const MemoryPlan ample = plan_for_card(million, 81'559 * mebibyte);
    EXPECT_EQ(ample.placement, Placement::precomputed);
    EXPECT_EQ(plan_for(million, 80 * gibibyte, 2 * ample.device_bytes).multiples, ample.multiples);
    EXPECT_LT(plan_for(million, 80 * gibibyte, 2 * ample.device_bytes - 2).multiples, ample.multiples);
    EXPECT_EQ(plan_for(million, 80 * gibibyte, 2 * gibibyte).placement, Placement::resident);
}

TEST(MemoryPlan, AsksForRoomWhenOnlyOtherKeysAreInTheWay) {
    EXPECT_THAT([] { plan_for(porep, 78 * gibibyte, 40 * gibibyte); },
                ThrowsMessage<Error>(ContainsRegex("other keys leave only 40.* of 78")));
}

}  // namespace
}  // namespace millrace::cuda
