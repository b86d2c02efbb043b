#pragma once

#include <vector>

#include "common/algebra/domain.hpp"
#include "common/circuit/quotient_basis.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// How a domain's transforms are cut into passes, and their tables (see `NttArguments`). Tables are small: 2^28 points
/// need 9 MiB.
struct NttPlan {
    struct Pass {
        std::uint32_t stages;
        std::uint32_t stride_bits;
    };

    std::uint32_t size_bits;
    std::uint32_t tile_bits;
    /// The passes around the turning one, widest stride first.
    std::vector<Pass> outer_passes;
    std::uint32_t low_bits;

    std::vector<Scalar> tile_roots, inverse_tile_roots;
    std::vector<Scalar> low_powers, high_powers;
    std::vector<Scalar> tile_scales, position_scales;

    QuotientBasis basis = QuotientBasis::coset_values;
    /// For a .params: see `ClosingArguments`. A derived c comes divided by R.
    Scalar product_scale{}, given_c_scale{}, derived_c_scale{};
};

/// Without the tables.
NttPlan plan_passes(std::uint32_t size_bits, const Tuning& tuning);

template <class Fr>
NttPlan plan_ntt(const Domain<Fr>& domain, const Tuning& tuning, QuotientBasis basis = QuotientBasis::coset_values);

}  // namespace millrace::cuda
