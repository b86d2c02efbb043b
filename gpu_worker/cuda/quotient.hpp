#pragma once

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/ntt_plan.hpp"

namespace millrace::cuda {

enum class ThirdVector : std::uint8_t { given, derived };

/// Turns a, b and c on the domain into the scalars of H for the plan's format (see `ProvingKey::h`), in place. That
/// takes six NTTs, or four for a derived key.
class Quotient {
public:
    /// The memory from vector 0 on holds at least `min_scalars`, for a caller who has other uses for it.
    Quotient(Arena& arena, const ScalarKernels& kernels, NttPlan plan, std::uint64_t min_scalars = 0);

    /// Call once, after the arena has its memory.
    void upload_tables(const Stream& stream, std::span<const std::int8_t> row_offsets = {});

    [[nodiscard]] std::uint64_t size() const { return std::uint64_t{1} << plan_.size_bits; }

    /// Where vector 0, 1 or 2 goes, as `size()` plain values. The result lies from vector 0 on.
    [[nodiscard]] Scalar* vector(unsigned index) const { return vectors_.data() + index * size(); }

    void enqueue(const Stream& stream, ThirdVector c) const;

private:
    [[nodiscard]] bool differentiates() const { return plan_.basis == QuotientBasis::derivatives; }
    void enqueue_derivatives(const Stream& stream) const;
    void enqueue_products(const Stream& stream, unsigned into_vector) const;
    /// The inverse transform of the first `vectors`, but for its last pass.
    void enqueue_outer_inverse(const Stream& stream, unsigned vectors, bool takes_product) const;
    /// From there through the scaling to values again, times R for the vectors named in `raised_vectors`.
    void enqueue_to_values(const Stream& stream, unsigned vectors, std::uint32_t raised_vectors) const;

    [[nodiscard]] LaunchShape row_shape() const;
    [[nodiscard]] LaunchShape tile_shape(unsigned vectors) const;
    [[nodiscard]] NttArguments arguments_for(const NttPlan::Pass& pass, std::uint32_t raised_vectors = 0) const;

    const ScalarKernels& kernels_;
    NttPlan plan_;
    DeviceArray<Scalar> vectors_;
    DeviceArray<Scalar> tile_roots_, inverse_tile_roots_;
    DeviceArray<Scalar> low_powers_, high_powers_;
    DeviceArray<Scalar> tile_scales_, position_scales_;
    DeviceArray<std::int8_t> row_offsets_;
};

}  // namespace millrace::cuda
