// Whole proofs with a given r and s, against those of snarkjs and bellperson.
#include <algorithm>
#include <cstdlib>

#include "tests/cuda/device_test.hpp"
#include "tests/support/bellman_proof.hpp"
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

TEST_F(EveryPlan, GivesTheProofOfBellperson) {
    for (const cuda::Placement placement : every_placement) {
        cuda::Tuning tuning = placed(tiny_tuning, placement);
        tuning.min_economy = static_cast<std::uint32_t>(placement) % 2;
        const VectorForm form = placement == cuda::Placement::witness_streamed ? VectorForm::plain : VectorForm::packed;
        BellmanCase(*backend(tuning), data_path("bellman/sparse")).expect_exact_proofs(form);
    }
}

class BellpersonsProof : public DeviceTest {};

TEST_F(BellpersonsProof, ComesFromEveryCase) {
    for (const std::filesystem::path& folder : bellman_cases()) {
        const bool is_small = std::filesystem::file_size(folder / "circuit.params") < 1'000'000;
        if (is_small || is_real() || std::getenv("MILLRACE_SLOW_TESTS") != nullptr) {
            BellmanCase(*backend(), folder).expect_exact_proofs();
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Cases, ExactProof, ::testing::ValuesIn(proving_cases()), [](const auto& info) {
    std::string name = info.param.filename();
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return name;
});

}  // namespace
}  // namespace millrace::testing
