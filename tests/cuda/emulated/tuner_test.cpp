#include "gpu_worker/cuda/tuner.hpp"

#include <gmock/gmock.h>

#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/groth16/proof_timer.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/emulated/failures.hpp"

namespace millrace::testing {
namespace {

using cuda::Tuning;
using Trial = cuda::TuningValue::Trial;
using Script = std::function<std::optional<double>(const Tuning&, Trial)>;

/// Each timing takes a second of a scripted clock.
std::string chosen_by(const Script& script, unsigned seconds = 1000) {
    unsigned now = 0;
    return cuda::changed_values(cuda::choose_tuning({[&](const Tuning& tuning, Trial trial) {
                                                         ++now;
                                                         return script(tuning, trial);
                                                     },
                                                     [&] { return now >= seconds; }, [](const std::string&) {}}));
}

double time_by_model(const Tuning& tuning, Trial trial) {
    const double waves_ms = std::abs(3.0 - tuning.waves), noise_ms = tuning.sort_bins == 1024 ? -0.1 : 0;
    return 10 + (trial == Trial::small ? tuning.min_slice / 8.0 : waves_ms + noise_ms) +
           (trial == Trial::chunked && tuning.sorts_ahead ? 1 : 0);
}

TEST(Tuner, PicksTheFastestOfEachValueOnItsOwnTrialAndIgnoresNoise) {
    EXPECT_EQ(chosen_by(time_by_model), "waves=3,sorts_ahead=0,min_slice=4");
}

TEST(Tuner, NeverPicksACandidateThatIsWrongAtEitherSizeOrDoesNotFit) {
    for (const Trial wrong_in : {Trial::small, Trial::large}) {
        const auto script = [&](const Tuning& tuning, Trial trial) -> std::optional<double> {
            if (!tuning.sorts_ahead) fail(Fault::memory, "no room");
            if (trial == wrong_in && (tuning.waves == 3 || tuning.min_slice == 4)) return std::nullopt;
            return time_by_model(tuning, trial);
        };
        EXPECT_EQ(chosen_by(script), "");
    }
    EXPECT_THAT([] { chosen_by([](const Tuning&, Trial) { return std::nullopt; }); },
                throws_error(Fault::device, "wrong answer with the default values"));
}

TEST(Tuner, KeepsWhatItHasFoundWhenItsTimeIsUp) { EXPECT_EQ(chosen_by(time_by_model, 6), "waves=3"); }

TEST(TuningValues, AreReadAsTheyAreWrittenAndRefusedOutOfRange) {
    for (const cuda::TuningValue& value : cuda::tuning_values()) {
        for (const std::uint64_t candidate : value.candidates) {
            const std::string text = fmt::format("{}={}", value.name, candidate);
            EXPECT_EQ(cuda::changed_values(cuda::with_values({}, text)), text);
        }
    }
    for (const char* text : {"wave=1", "waves", "waves=0", "waves=-1", "waves=2x", "chunk_points=32",
                             "chunk_points=65537", "max_window_bits=7"})
        EXPECT_THAT([&] { cuda::with_values({}, text); }, throws_error(Fault::input, "tuning value")) << text;
}

using Tuned = DeviceTest;

TEST_F(Tuned, AWorkerTakesItsModelsValuesAndThenEveryonesAndOutlivesBadOnes) {
    const auto tile_bits = [&](const std::map<std::string, std::string>& tunings) {
        return make_cuda_backend(uuid, true, tunings)->self_test_log_size() - 1;
    };
    EXPECT_EQ(tile_bits({{"Emulated GPU", "ntt_tile_bits=9"}, {"Another GPU", "ntt_tile_bits=8"}}), 9);
    EXPECT_EQ(tile_bits({{"Emulated GPU", "ntt_tile_bits=9"}, {"all", "ntt_tile_bits=7"}}), 7);
    EXPECT_EQ(tile_bits({{"Emulated GPU", "ntt_tile_bits=99"}}), Tuning().ntt_tile_bits);
    const TransparentKey<Bn254> key(10'000, 1, 10, 50);
    EXPECT_THAT(
        [&] {
            make_cuda_backend(uuid, true, {{"all", "device_bytes=1048576"}})->load(key.key());
        },
        throws_error(Fault::memory, "only 992.* KiB"));
}

TEST_F(Tuned, TheTimerGivesTheMedianByItsClockAndWrongSumsAreNoticed) {
    std::chrono::steady_clock::time_point now;
    const ProofTimer timer(1, 1, [&] { return now += std::chrono::milliseconds(6); });
    const Tuning quick{.min_window_bits = 2,
                       .max_window_bits = 2,
                       .min_slice = 32,
                       .merge_slice = 32,
                       .placement = cuda::Placement::resident};
    const auto device = backend(quick);
    EXPECT_EQ(timer.time(*device, true), 6.0 / device->depth());
    // A key whose H is in the other basis gives another quotient.
    const KnownProof<Bls12381> proof(2, QuotientBasis::coset_values), other(2, QuotientBasis::coefficients);
    EXPECT_TRUE(proof.is_given_by(*device->load(proof.key())));
    EXPECT_FALSE(proof.is_given_by(*device->load(other.key())));
}

}  // namespace
}  // namespace millrace::testing
