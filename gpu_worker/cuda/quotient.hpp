#pragma once

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/ntt_plan.hpp"

namespace millrace::cuda {

enum class ThirdVector : std::uint8_t { given, derived };

/// Turns a, b and c on the domain into a b - c on its coset, in place and in natural order, with six NTTs.
class Quotient {
public:
    /// The memory from vector 0 on holds at least `min_scalars`, for a caller who has other uses for it.
    Quotient(Arena& arena, const ScalarKernels& kernels, NttPlan plan, std::uint64_t min_scalars = 0);

    /// Call once, after the arena has its memory.
    void upload_tables(const Stream& stream);

    [[nodiscard]] std::uint64_t size() const { return std::uint64_t{1} << plan_.size_bits; }

    /// Where vector 0, 1 or 2 goes, as `size()` plain values. The result replaces vector 0.
    [[nodiscard]] Scalar* vector(unsigned index) const { return vectors_.data() + index * size(); }

    void enqueue(const Stream& stream, ThirdVector c) const;

private:
    /// From values on the domain to values on the coset, times R for the vectors named in `raised_vectors`.
    void enqueue_transforms(const Stream& stream, std::uint32_t raised_vectors) const;

    const ScalarKernels& kernels_;
    NttPlan plan_;
    DeviceArray<Scalar> vectors_;
    DeviceArray<Scalar> tile_roots_, inverse_tile_roots_;
    DeviceArray<Scalar> low_powers_, high_powers_;
    DeviceArray<Scalar> tile_scales_, position_scales_;
};

}  // namespace millrace::cuda
