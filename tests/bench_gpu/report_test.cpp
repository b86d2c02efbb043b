#include <gmock/gmock.h>

#include "bench/gpu/kernel_table.hpp"
#include "bench/gpu/sweeps.hpp"

namespace millrace::bench {
namespace {

constexpr const char* g1_symbol =
    "_ZN8millrace4cudaL10accumulateINS_5FieldINS_5Bn2549BasePrimeEEELi4EEEvNS0_19AccumulateArgumentsE";
constexpr const char* g2_symbol =
    "_ZN8millrace4cudaL4foldINS_14QuadraticFieldINS_5FieldINS_5Bn2549BasePrimeEEEEEEEvNS0_13FoldArgumentsE";

TEST(KernelTable, NamesAKernelByItsFunctionAndGroup) {
    EXPECT_EQ(kernel_name(g1_symbol), "accumulate");
    EXPECT_EQ(kernel_name(g2_symbol), "fold G2");
    EXPECT_EQ(kernel_name("_ZN8millrace4cuda12_GLOBAL__N_110place_binsENS0_13SortArgumentsE"), "place_bins");
    EXPECT_EQ(kernel_name("memset32"), "memset32");
}

TEST(KernelTable, AddsUpEachKernelsLaunchesAndPutsTheSlowestFirst) {
    const KernelRun runs[] = {
        {0, 2'000'000, g1_symbol}, {1'000'000, 2'500'000, g2_symbol}, {3'000'000, 4'500'000, g2_symbol}};
    EXPECT_THAT(kernel_table(runs), ::testing::MatchesRegex(" *fold G2 +3.000 ms +60.0% +2 launches\n"
                                                            " *accumulate +2.000 ms +40.0% +1 launches\n"));
}

TEST(Sweep, GivesEveryCombinationOfValues) {
    EXPECT_THAT(with_sweep(with_sweep({""}, "a=1,2"), "b=3,4"),
                ::testing::ElementsAre("a=1,b=3", "a=1,b=4", "a=2,b=3", "a=2,b=4"));
}

TEST(Sweep, NeedsANameAndAValue) {
    for (const char* sweep : {"", "waves", "waves=", "=1"}) EXPECT_THROW(with_sweep({""}, sweep), Error) << sweep;
}

}  // namespace
}  // namespace millrace::bench
