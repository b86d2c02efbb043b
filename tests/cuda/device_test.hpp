#pragma once

#include <gtest/gtest.h>

#include <string>

#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::testing {

/// The base of every test that runs both on the emulator and on a GPU. emulated/ and real/ each define it.
class DeviceTest : public ::testing::Test {
protected:
    /// Skips the test if there is no device, unless MILLRACE_REQUIRE_GPU is set.
    void SetUp() override;
    void TearDown() override;

    /// Whether the device is fast enough for inputs that fill a real one.
    static bool is_real();

    [[nodiscard]] std::unique_ptr<Backend> backend(const cuda::Tuning& tuning = {}) const {
        return cuda::make_tuned_backend(uuid, tuning);
    }

    std::string uuid;
};

/// Sizes at which a few dozen points take several passes, chunks, window groups and levels of merging.
inline constexpr cuda::Tuning tiny_tuning{.ntt_tile_bits = 3,
                                          .ntt_column_bits = 1,
                                          .ntt_table_bits = 5,
                                          .min_window_bits = 3,
                                          .max_window_bits = 5,
                                          .chunk_points = 32,
                                          .sort_bin_entries = 16,
                                          .sort_piece_entries = 32,
                                          .waves = 1,
                                          .min_slice = 3,
                                          .merge_slice = 3,
                                          .fold_steps = 2,
                                          .upload_points = 7,
                                          .placement = cuda::Placement::resident};

inline constexpr cuda::Placement every_placement[] = {cuda::Placement::precomputed, cuda::Placement::resident,
                                                      cuda::Placement::b1_streamed, cuda::Placement::witness_streamed,
                                                      cuda::Placement::all_streamed};

constexpr cuda::Tuning placed(cuda::Tuning tuning, cuda::Placement placement) {
    tuning.placement = placement;
    return tuning;
}

}  // namespace millrace::testing
