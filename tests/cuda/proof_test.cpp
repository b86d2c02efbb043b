// Whole proofs with r = s = 0, against those of snarkjs.
#include <algorithm>
#include <cstdlib>

#include "tests/cuda/device_test.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/exact_proof.hpp"

namespace millrace::testing {
namespace {

class ExactProof : public DeviceTest, public ::testing::WithParamInterface<std::filesystem::path> {};

TEST_P(ExactProof, ComesFromPackedAndFromPlainVectors) {
    const bool is_small = std::filesystem::file_size(GetParam() / "circuit.zkey") < 1'000'000;
    if (!is_small && !is_real() && std::getenv("MILLRACE_SLOW_TESTS") == nullptr) {
        GTEST_SKIP() << "slow on the emulator: set MILLRACE_SLOW_TESTS=1";
    }
    expect_exact_proof(*backend(), GetParam());
    if (is_small) expect_exact_proof(*backend(tiny_tuning), GetParam(), VectorForm::plain);
}

class EveryPlan : public DeviceTest {};

TEST_F(EveryPlan, GivesTheProofOfSnarkjs) {
    int cases = 0;
    for (const std::filesystem::path& folder : proving_cases()) {
        if (folder.filename() != "pow2_plus1_bn" && folder.filename() != "unused_signals_bls") continue;
        ++cases;
        for (const cuda::Placement placement : every_placement) {
            expect_exact_proof(*backend(placed(tiny_tuning, placement)), folder);
        }
    }
    EXPECT_GE(cases, 2);
}

INSTANTIATE_TEST_SUITE_P(Cases, ExactProof, ::testing::ValuesIn(proving_cases()), [](const auto& info) {
    std::string name = info.param.filename();
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return name;
});

}  // namespace
}  // namespace millrace::testing
