#pragma once

#include <memory>

#include "gpu_worker/cuda/batch_msm.hpp"
#include "gpu_worker/cuda/memory_plan.hpp"

namespace millrace::cuda {

/// Every array that a KZG setup has on the device. As with `KeyMemory`, making one allocates nothing there.
struct SetupMemory {
    SetupMemory(CurveId curve, std::uint32_t points, std::uint32_t max_multiples, const Device& device,
                const Tuning& tuning, std::uint32_t slice_points = 0);
    SetupMemory(const SetupMemory&) = delete;
    SetupMemory& operator=(const SetupMemory&) = delete;

    /// For people.
    [[nodiscard]] std::string description() const;

    Arena arena;
    SetupTables tables;
    /// The most that a batch uploads, and the most of that which is sorted at a time.
    std::uint64_t max_places, chunk_places;
    DeviceArray<std::byte> bases;
    /// Points on their way to having their multiples computed.
    DeviceArray<std::byte> arrivals;
    /// Chunks take turns in them.
    std::array<DeviceArray<Scalar>, 2> scalars;
    /// One for each batch under way.
    std::array<DeviceArray<PolynomialTask>, pipeline_depth> tasks;
    BatchMsm msm;
};

/// The one with the most multiples that pay and fit in half of what is free, or else the smallest. Throws
/// `Fault::memory` with the numbers if that is more than is free. It makes no CUDA call.
std::unique_ptr<SetupMemory> plan_setup(CurveId curve, std::uint32_t points, const Device& device,
                                        const DeviceRoom& room, const Tuning& tuning, std::uint32_t slice_points = 0);

}  // namespace millrace::cuda
