#include "tests/cuda/device_test.hpp"
#include "tests/support/bellman_proof.hpp"
#include "tests/support/exact_proof.hpp"
#include "tests/support/known_butterflies.hpp"

namespace millrace::testing {
namespace {

class DerivedKey : public DeviceTest {
protected:
    /// The emulator takes about a millisecond for each butterfly.
    static bool is_too_slow(const std::filesystem::path& key) {
        return std::filesystem::file_size(key) >
               (is_real() || std::getenv("MILLRACE_SLOW_TESTS") != nullptr ? 1'000'000'000 : 100'000);
    }
};

TEST_F(DerivedKey, ButterfliesAgreeWithDoubleAndAdd) {
    expect_known_butterflies<Bn254>(*backend(), 70);
    expect_known_butterflies<Bls12381>(*backend(), 70);
}

TEST_F(DerivedKey, GivesTheProofOfSnarkjs) {
    int cases = 0;
    for (const std::filesystem::path& folder : proving_cases()) {
        if (is_too_slow(folder / "circuit.zkey")) continue;
        const cuda::Tuning tunings[] = {{}, tiny_tuning, placed(tiny_tuning, cuda::Placement::precomputed)};
        cuda::Tuning tuning = is_real() || std::filesystem::file_size(folder / "circuit.zkey") < 1'000'000
                                  ? tunings[cases % 3]
                                  : tunings[0];
        tuning.min_economy = ++cases % 2;
        expect_exact_derived_proof(*backend(tuning), folder, DerivedFrom::matrices,
                                   cases % 4 == 0 ? VectorForm::plain : VectorForm::packed);
    }
    EXPECT_GE(cases, 6);
}

TEST_F(DerivedKey, GivesTheProofOfBellperson) {
    int cases = 0;
    for (const std::filesystem::path& folder : bellman_cases()) {
        if (is_too_slow(folder / "circuit.params")) continue;
        ++cases;
        BellmanCase(*backend(), folder).derive(DerivedFrom::matrices).expect_exact_proofs();
        BellmanCase(*backend(placed(tiny_tuning, cuda::Placement::b1_streamed)), folder)
            .derive(DerivedFrom::key_alone)
            .expect_exact_proofs(VectorForm::packed, 1);
    }
    EXPECT_GE(cases, 1);
}

TEST_F(DerivedKey, IsRefusedWhereItWouldBeStreamed) {
    const auto streaming = backend(placed(tiny_tuning, cuda::Placement::witness_streamed));
    try {
        expect_exact_derived_proof(*streaming, data_path("edge/one_constraint_bn"), DerivedFrom::matrices);
        ADD_FAILURE() << "it was loaded";
    } catch (const Error& error) {
        EXPECT_EQ(error.fault(), Fault::memory);
    }
}

}  // namespace
}  // namespace millrace::testing
