#include "gpu_worker/cuda/ntt_plan.hpp"

#include <algorithm>

#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"

namespace millrace::cuda {
namespace {

/// Appends first times the powers of `base` below `count`.
template <class Fr>
void append_powers(std::vector<Scalar>& table, Fr first, const Fr& base, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i, first *= base) table.push_back(first.montgomery);
}

/// The same for 2^bits powers, in bit-reversed order.
template <class Fr>
void append_reversed_powers(std::vector<Scalar>& table, const Fr& first, const Fr& base, std::uint32_t bits) {
    const std::size_t start = table.size();
    table.push_back(first.montgomery);
    for (std::uint32_t bit = 0; bit < bits; ++bit) {
        const Fr step = power(base, Limb{1} << (bits - 1 - bit));
        for (std::size_t i = 0; i < std::size_t{1} << bit; ++i)
            table.push_back((Fr{table[start + i]} * step).montgomery);
    }
}

/// Appends `count` multiples of `step`, in bit-reversed order.
template <class Fr>
void append_reversed_multiples(std::vector<Scalar>& table, const Fr& step, std::uint64_t count) {
    std::vector<Fr> multiples(count);
    fill_reversed_multiples(multiples, Fr::zero(), step);
    for (const Fr& multiple : multiples) table.push_back(multiple.montgomery);
}

}  // namespace

NttPlan plan_passes(std::uint32_t size_bits, const Tuning& tuning) {
    MILLRACE_CHECK(tuning.ntt_tile_bits >= 1 && tuning.ntt_tile_bits <= max_ntt_tile_bits);
    NttPlan plan{size_bits, std::min(size_bits, tuning.ntt_tile_bits)};
    std::uint32_t high_bits = (size_bits + 1) / 2;
    const std::uint32_t most_stages = std::max(plan.tile_bits, tuning.ntt_column_bits + 1) - tuning.ntt_column_bits;
    for (std::uint32_t left = size_bits; left > plan.tile_bits;) {
        // A pass whose roots are all in the high table needs no product to make one.
        if (left <= tuning.ntt_table_bits) high_bits = std::max(high_bits, left);
        const std::uint32_t outer_stages = left - plan.tile_bits;
        const std::uint32_t stages = ceil_divide(outer_stages, ceil_divide(outer_stages, most_stages));
        left -= stages;
        plan.outer_passes.push_back({stages, left});
    }
    plan.low_bits = size_bits - high_bits;
    return plan;
}

template <class Fr>
NttPlan plan_ntt(const Domain<Fr>& domain, const Tuning& tuning, QuotientBasis basis) {
    NttPlan plan = plan_passes(domain.log_size, tuning);
    const std::uint64_t tile_size = std::uint64_t{1} << plan.tile_bits;
    const std::uint64_t tiles = domain.size() / tile_size;
    const std::uint64_t low_size = std::uint64_t{1} << plan.low_bits;

    const Fr tile_root = power(domain.root, tiles);
    append_powers(plan.tile_roots, Fr::one(), tile_root, tile_size / 2);
    append_powers(plan.inverse_tile_roots, Fr::one(), tile_root.inverse(), tile_size / 2);
    append_powers(plan.low_powers, Fr::one(), domain.root, low_size);
    append_powers(plan.high_powers, Fr::one(), power(domain.root, low_size), domain.size() / low_size);

    // Coefficients lie in bit-reversed order, so the tile gives the low bits of an index and the position the high.
    const Fr inverse_size = Fr::from_u64(domain.size()).inverse();
    const Fr montgomery_r = Fr::from_int(Fr::one().montgomery);
    plan.basis = basis;
    if (basis == QuotientBasis::derivatives) {
        // Coefficient k needs k R / n^2.
        const Fr step = montgomery_r * inverse_size.square();
        append_reversed_multiples(plan.tile_scales, step, tiles);
        append_reversed_multiples(plan.position_scales, step * Fr::from_u64(tiles), tile_size);
        return plan;
    }
    append_reversed_powers(plan.tile_scales, inverse_size, domain.shift, plan.size_bits - plan.tile_bits);

    for (const Fr& first : {Fr::one(), montgomery_r}) {
        append_reversed_powers(plan.position_scales, first, power(domain.shift, tiles), plan.tile_bits);
    }

    if (basis == QuotientBasis::coefficients) {
        const Fr shift_to_size = power(domain.shift, domain.size());
        const Fr inverse_vanishing = (shift_to_size - Fr::one()).inverse();
        plan.product_scale = (inverse_vanishing * domain.shift * shift_to_size.inverse()).montgomery;
        plan.given_c_scale = (inverse_vanishing * inverse_size).montgomery;
        plan.derived_c_scale = (inverse_vanishing * inverse_size * montgomery_r).montgomery;
    }
    return plan;
}

template NttPlan plan_ntt(const Domain<Bn254::Fr>&, const Tuning&, QuotientBasis);
template NttPlan plan_ntt(const Domain<Bls12381::Fr>&, const Tuning&, QuotientBasis);

}  // namespace millrace::cuda
