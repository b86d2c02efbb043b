#include "gpu_worker/cuda/quotient.hpp"

#include <algorithm>

namespace millrace::cuda {

Quotient::Quotient(Arena& arena, const ScalarKernels& kernels, NttPlan plan, std::uint64_t min_scalars)
    : kernels_(kernels),
      plan_(std::move(plan)),
      vectors_(arena.plan<Scalar>(std::max(3 * size(), min_scalars))),
      tile_roots_(arena.plan<Scalar>((1U << plan_.tile_bits) / 2)),
      inverse_tile_roots_(arena.plan<Scalar>((1U << plan_.tile_bits) / 2)),
      low_powers_(arena.plan<Scalar>(1U << plan_.low_bits)),
      high_powers_(arena.plan<Scalar>(size() >> plan_.low_bits)),
      tile_scales_(arena.plan<Scalar>(size() >> plan_.tile_bits)),
      position_scales_(arena.plan<Scalar>(2U << plan_.tile_bits)) {}

void Quotient::upload_tables(const Stream& stream) {
    const auto move_to = [&](const DeviceArray<Scalar>& device, std::vector<Scalar> table) {
        stream.await_upload<Scalar>(device.data(), table);
    };
    move_to(tile_roots_, std::move(plan_.tile_roots));
    move_to(inverse_tile_roots_, std::move(plan_.inverse_tile_roots));
    move_to(low_powers_, std::move(plan_.low_powers));
    move_to(high_powers_, std::move(plan_.high_powers));
    move_to(tile_scales_, std::move(plan_.tile_scales));
    move_to(position_scales_, std::move(plan_.position_scales));
}

void Quotient::enqueue(const Stream& stream, ThirdVector c) const {
    const RowArguments rows{vectors_.data(), size()};
    const LaunchShape row_shape{dim3(ceil_divide<std::uint64_t>(size(), block_threads))};
    if (c == ThirdVector::derived) stream.launch(kernels_.derive_c, row_shape, rows);
    // A product of plain values comes out divided by R. The transforms are linear, so their scaling makes up for it:
    // on a, ahead of the quotient's product, and on a derived c, after its own.
    enqueue_transforms(stream, c == ThirdVector::derived ? 0b101 : 0b001);
    stream.launch(kernels_.quotient, row_shape, rows);
}

void Quotient::enqueue_transforms(const Stream& stream, std::uint32_t raised_vectors) const {
    const std::uint32_t tile_size = 1U << plan_.tile_bits;
    const LaunchShape shape{dim3(size() / tile_size, 3), std::clamp(tile_size / 2, warp_size, block_threads),
                            tile_size * sizeof(Scalar)};
    const auto launch = [&](const Kernel<NttArguments>& kernel, const NttPlan::Pass& pass) {
        stream.launch(kernel, shape,
                      {.vectors = vectors_.data(),
                       .size_bits = plan_.size_bits,
                       .tile_bits = plan_.tile_bits,
                       .stages = pass.stages,
                       .stride_bits = pass.stride_bits,
                       .tile_roots = tile_roots_.data(),
                       .inverse_tile_roots = inverse_tile_roots_.data(),
                       .low_powers = low_powers_.data(),
                       .high_powers = high_powers_.data(),
                       .low_bits = plan_.low_bits,
                       .tile_scales = tile_scales_.data(),
                       .position_scales = position_scales_.data(),
                       .raised_vectors = raised_vectors});
    };
    const auto& outer = plan_.outer_passes;
    for (const NttPlan::Pass& pass : outer) launch(kernels_.inverse_pass, pass);
    launch(kernels_.turning_pass, {plan_.tile_bits, 0});
    for (auto pass = outer.rbegin(); pass != outer.rend(); ++pass) launch(kernels_.forward_pass, *pass);
}

}  // namespace millrace::cuda
