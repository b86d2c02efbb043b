#include "gpu_worker/cuda/quotient.hpp"

#include <algorithm>
#include <utility>

namespace millrace::cuda {

Quotient::Quotient(Arena& arena, const ScalarKernels& kernels, NttPlan plan, std::uint64_t min_scalars)
    : kernels_(kernels),
      plan_(std::move(plan)),
      vectors_(arena.plan<Scalar>(std::max((differentiates() ? 4 : 3) * size(), min_scalars))),
      tile_roots_(arena.plan<Scalar>((1U << plan_.tile_bits) / 2)),
      inverse_tile_roots_(arena.plan<Scalar>((1U << plan_.tile_bits) / 2)),
      low_powers_(arena.plan<Scalar>(1U << plan_.low_bits)),
      high_powers_(arena.plan<Scalar>(size() >> plan_.low_bits)),
      tile_scales_(arena.plan<Scalar>(size() >> plan_.tile_bits)),
      position_scales_(arena.plan<Scalar>(2U << plan_.tile_bits)) {
    if (differentiates()) row_offsets_ = arena.plan<std::int8_t>(2 * size());
}

void Quotient::upload_tables(const Stream& stream, std::span<const std::int8_t> row_offsets) {
    MILLRACE_CHECK(row_offsets.size() == (differentiates() ? 2 * size() : 0));
    if (differentiates()) stream.await_upload(row_offsets_.data(), row_offsets);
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

// A product of plain values comes out divided by R. The transforms are linear, so their scaling makes up for it: on a,
// ahead of its product with b, and on a derived c, after its own.
void Quotient::enqueue(const Stream& stream, ThirdVector c) const {
    if (differentiates()) return enqueue_derivatives(stream);
    const bool derived = c == ThirdVector::derived;
    if (derived) enqueue_products(stream, 2);
    enqueue_outer_inverse(stream, 3, false);
    if (plan_.basis == QuotientBasis::coset_values) {
        enqueue_to_values(stream, 3, derived ? 0b101 : 0b001);
        stream.launch(kernels_.quotient, row_shape(), {vectors_.data(), size(), vector(0)});
        return;
    }
    // On the coset x^n - 1 is a constant, so the polynomial through a b there is c plus that constant times the
    // quotient.
    enqueue_to_values(stream, 2, 0b001);
    if (plan_.outer_passes.empty()) enqueue_products(stream, 0);
    enqueue_outer_inverse(stream, 1, true);
    stream.launch(kernels_.closing_pass, tile_shape(1),
                  {arguments_for({plan_.tile_bits, 0}), plan_.product_scale,
                   derived ? plan_.derived_c_scale : plan_.given_c_scale});
}

void Quotient::enqueue_derivatives(const Stream& stream) const {
    const OffsetRowArguments rows{vectors_.data(), size(), row_offsets_.data()};
    stream.launch(kernels_.centre_rows, row_shape(), rows);
    enqueue_outer_inverse(stream, 2, false);
    enqueue_to_values(stream, 2, 0);
    stream.launch(kernels_.combine_derivatives, row_shape(), rows);
}

void Quotient::enqueue_products(const Stream& stream, unsigned into_vector) const {
    stream.launch(kernels_.multiply_rows, row_shape(), {vectors_.data(), size(), vector(into_vector)});
}

void Quotient::enqueue_outer_inverse(const Stream& stream, unsigned vectors, bool takes_product) const {
    for (const NttPlan::Pass& pass : plan_.outer_passes) {
        NttArguments arguments = arguments_for(pass);
        arguments.takes_product = std::exchange(takes_product, false);
        stream.launch(kernels_.inverse_pass, tile_shape(vectors), arguments);
    }
}

void Quotient::enqueue_to_values(const Stream& stream, unsigned vectors, std::uint32_t raised_vectors) const {
    stream.launch(kernels_.turning_pass, tile_shape(vectors), arguments_for({plan_.tile_bits, 0}, raised_vectors));
    for (auto pass = plan_.outer_passes.rbegin(); pass != plan_.outer_passes.rend(); ++pass) {
        stream.launch(kernels_.forward_pass, tile_shape(vectors), arguments_for(*pass));
    }
}

LaunchShape Quotient::row_shape() const { return {dim3(ceil_divide<std::uint64_t>(size(), block_threads))}; }

LaunchShape Quotient::tile_shape(unsigned vectors) const {
    const std::uint32_t tile_size = 1U << plan_.tile_bits;
    return {dim3(size() / tile_size, vectors), std::clamp(tile_size >> ntt_radix_bits, warp_size, block_threads),
            tile_size * sizeof(Scalar)};
}

NttArguments Quotient::arguments_for(const NttPlan::Pass& pass, std::uint32_t raised_vectors) const {
    return {.vectors = vectors_.data(),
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
            .raised_vectors = raised_vectors,
            .adds_scales = differentiates()};
}

}  // namespace millrace::cuda
