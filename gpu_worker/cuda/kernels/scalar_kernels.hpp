#pragma once

#include <cstddef>

#include "common/algebra/bigint.hpp"
#include "common/algebra/curve_id.hpp"
#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/kernels/kernel.hpp"
#include "gpu_worker/cuda/kernels/sort_kernels.hpp"

namespace millrace::cuda {

/// A `Block`, after its bytes have reached the device.
struct UnpackTask {
    const std::byte* source;
    Scalar* destination;
    std::uint32_t count;
    std::uint32_t wide_count;
    bool packed;
};

/// A thread block for each of `tasks`, or if that is null one for `only`.
struct UnpackArguments {
    const UnpackTask* tasks;
    UnpackTask only;
};

/// a, b and c lie one after another, `size` elements each. A thread for each element.
struct RowArguments {
    Scalar* vectors;
    std::uint64_t size;
    /// One of the three.
    Scalar* result;
};

/// Four vectors of `size` elements, one after another. A thread for each row.
struct OffsetRowArguments {
    Scalar* vectors;
    std::uint64_t size;
    /// As `ProvingKey::row_offsets`.
    const std::int8_t* offsets;
};

inline constexpr std::uint32_t max_ntt_tile_bits = 11;
/// How many stages a thread runs in its registers.
inline constexpr std::uint32_t ntt_radix_bits = 3;

/// One pass: transforms of 2^stages points that lie 2^stride_bits apart. A thread block for each tile in x, and for
/// each vector in y. Tables are in Montgomery form.
struct NttArguments {
    Scalar* vectors;
    std::uint32_t size_bits;
    std::uint32_t tile_bits;
    std::uint32_t stages;
    std::uint32_t stride_bits;

    /// The first half of the powers of the root whose order is the tile's size, and of its inverse.
    const Scalar* tile_roots;
    const Scalar* inverse_tile_roots;

    /// The domain's root to the power e is low_powers[e mod 2^low_bits] high_powers[e / 2^low_bits].
    const Scalar* low_powers;
    const Scalar* high_powers;
    std::uint32_t low_bits;

    /// The coefficient at position i of tile t is multiplied by tile_scales[t] position_scales[i]. Vectors whose bit
    /// is set in `raised_vectors` take the second half of `position_scales`, which has one more factor R.
    const Scalar* tile_scales;
    const Scalar* position_scales;
    std::uint32_t raised_vectors;
    /// An inverse pass of one vector starts from its product with the next, divided by R.
    bool takes_product;
    /// The turning pass multiplies by the sum of the two scales, and not by their product.
    bool adds_scales;
};

/// Ends the inverse transforms of vectors 0 and 2, and leaves in vector 0 a combination of their coefficients x and c,
/// in bit-reversed order: x_k shift^(n - 1 - k) product_scale - n c_k c_scale. A thread block for each tile.
struct ClosingArguments {
    NttArguments pass;
    Scalar product_scale, c_scale;
};

/// The kernels that work in one curve's scalar field. Vectors hold plain values, below the modulus.
struct ScalarKernels {
    std::uint32_t field_bits;

    /// A scalar past the modulus, or a marker past the side array, gives zero.
    Kernel<UnpackArguments> unpack;
    /// a b / R.
    Kernel<RowArguments> multiply_rows;
    /// a b / R - c.
    Kernel<RowArguments> quotient;
    /// Subtracts the offsets from a and b in vectors 0 and 1, and copies the results to 2 and 3.
    Kernel<OffsetRowArguments> centre_rows;
    /// With the derivatives in vectors 0 and 1, in Montgomery form, replaces them by a derived key's scalars.
    Kernel<OffsetRowArguments> combine_derivatives;

    /// Decimation in frequency, from the widest stride down.
    Kernel<NttArguments> inverse_pass;
    /// The inverse transform's last stages, the scaling, and the forward transform's first stages.
    Kernel<NttArguments> turning_pass;
    /// Decimation in time, from the narrowest stride up.
    Kernel<NttArguments> forward_pass;
    Kernel<ClosingArguments> closing_pass;

    /// The first step of the sort. A thread block for each stretch, with a shared counter for each bin.
    Kernel<SortArguments> take_digits;

    template <class Visitor>
    void for_each(Visitor visit) const {
        visit(unpack), visit(multiply_rows), visit(quotient), visit(centre_rows), visit(combine_derivatives);
        visit(inverse_pass), visit(turning_pass), visit(forward_pass), visit(closing_pass);
        visit(take_digits);
    }
};

const ScalarKernels& scalar_kernels(CurveId curve);

}  // namespace millrace::cuda
