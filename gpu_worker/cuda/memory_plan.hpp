#pragma once

#include <string>

#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// One partition uploads while one computes and the host finishes a third.
inline constexpr unsigned pipeline_depth = 3;

struct KeySizes {
    CurveId curve;
    std::uint64_t wires;
    std::uint32_t log_rows;
    /// How many bases are stored. B1 and B2 have the same number.
    std::uint64_t a_points, b_points, l_points;
    /// Set for a derived key, which has up to two for each row. Any other has one.
    std::optional<std::uint64_t> derived_points = std::nullopt;

    [[nodiscard]] std::uint64_t rows() const { return std::uint64_t{1} << log_rows; }
    [[nodiscard]] std::uint64_t quotient_scalars() const { return derived_points ? 2 * rows() : rows(); }
};

struct DeviceRoom {
    /// What would be free if the worker dropped all of its keys.
    std::uint64_t total_bytes;
    std::uint64_t free_bytes;
};

/// How one key uses a device.
struct MemoryPlan {
    Placement placement = Placement::resident;
    /// From 1 on, the MSMs' working memory lies over vectors that are dead meanwhile. Each step also shrinks the
    /// staging buffers, and those after the first the chunks and the windows.
    std::uint32_t economy = 0;
    std::uint32_t multiples = 1;
    /// How many partitions compute at once, each with a stream and working memory of its own.
    std::uint32_t lanes = 1;
    /// With the economies made.
    Tuning tuning;
    /// How much of what the placement would stream stays on the device.
    std::uint64_t kept_bytes = 0;

    /// Exactly what loading allocates.
    std::uint64_t device_bytes = 0;
    /// The bases that stay in pinned host memory.
    std::uint64_t streamed_bytes = 0;
    /// What crosses the bus for each partition's quotient, and for each pass over the witness's sets other than B1.
    std::uint64_t quotient_pass_bytes = 0, witness_pass_bytes = 0;

    /// For people.
    [[nodiscard]] std::string description() const;
};

/// Precomputed multiples if they pay and fit in half of what is free. Otherwise the fastest plan that fits the total,
/// so that a key is not streamed for the sake of idle ones, with as much kept as is free. Throws `Fault::memory` with
/// the numbers if that is more than is free, or if there is none. It makes no CUDA call.
MemoryPlan plan_memory(const KeySizes& key, const Device& device, const DeviceRoom& room, const Tuning& tuning);

}  // namespace millrace::cuda
