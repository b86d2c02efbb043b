#include "gpu_worker/cuda/setup_memory.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "gpu_worker/cuda/batch_upload.hpp"

namespace millrace::cuda {
namespace {

/// An entry's term is twice a base's index, in 32 bits.
constexpr std::uint64_t max_setup_bases = std::uint64_t{1} << 31;

std::uint64_t max_batch_places(std::uint64_t points, const BatchSize& limit) {
    return std::max(points, std::min(limit.scalars, limit.polynomials * points) + max_gap_places(limit));
}

}  // namespace

SetupMemory::SetupMemory(CurveId curve, std::uint32_t points, std::uint32_t max_multiples, const Device& device,
                         const Tuning& tuning, std::uint32_t slice_points)
    : tables(scalar_kernels(curve).field_bits, points, max_multiples, tuning, slice_points),
      max_places(max_batch_places(points, tuning.batch_limit)),
      chunk_places(std::min<std::uint64_t>(max_places, tuning.batch_chunk_scalars)),
      bases(arena.plan<std::byte>(tables.bases() * g1_kernels(curve).affine_bytes)),
      arrivals(arena.plan<std::byte>(std::min(points, tuning.upload_points) * g1_kernels(curve).affine_bytes)),
      scalars{arena.plan<Scalar>(chunk_places), arena.plan<Scalar>(chunk_places)},
      msm(arena, device, curve, tables, chunk_places, tuning) {
    for (DeviceArray<PolynomialTask>& each : tasks) each = arena.plan<PolynomialTask>(tuning.batch_limit.polynomials);
}

std::string SetupMemory::description() const {
    const std::uint32_t multiples = tables.tables().front().multiples;
    return fmt::format("{}: {} on the device",
                       multiples > 1 ? fmt::format("precomputed, {} multiples", multiples) : "resident",
                       format_bytes(arena.planned_bytes()));
}

std::unique_ptr<SetupMemory> plan_setup(CurveId curve, std::uint32_t points, const Device& device,
                                        const DeviceRoom& room, const Tuning& tuning, std::uint32_t slice_points) {
    MILLRACE_CHECK(points <= max_polynomial_scalars);
    std::unique_ptr<SetupMemory> smallest;
    for (std::uint32_t multiples = tuning.max_multiples > 1 ? tuning.max_setup_multiples : 1; multiples > 0;
         --multiples) {
        auto memory = std::make_unique<SetupMemory>(curve, points, multiples, device, tuning, slice_points);
        if (memory->tables.bases() > max_setup_bases) continue;
        if (memory->arena.planned_bytes() <= room.free_bytes / 2) return memory;
        if (!smallest || memory->arena.planned_bytes() < smallest->arena.planned_bytes()) smallest = std::move(memory);
    }
    const std::uint64_t bytes = smallest->arena.planned_bytes();
    if (bytes > room.total_bytes) {
        fail(Fault::memory,
             "a setup of {} points needs at least {} of device memory, but the device can give only {}. Use a shorter "
             "setup, a larger device, or the CPU back end",
             points, format_bytes(bytes), format_bytes(room.total_bytes));
    }
    if (bytes > room.free_bytes) {
        fail(Fault::memory, "a setup of {} points needs {} of device memory, but other keys leave only {} of {}",
             points, format_bytes(bytes), format_bytes(room.free_bytes), format_bytes(room.total_bytes));
    }
    return smallest;
}

}  // namespace millrace::cuda
