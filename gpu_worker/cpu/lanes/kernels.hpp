#pragma once

#include "common/algebra/curves.hpp"
#include "gpu_worker/cpu/ntt_tiles.hpp"
#include "gpu_worker/cpu/point_ref.hpp"

namespace millrace::lanes {

inline constexpr std::size_t max_width = 8;

/// Whether each pair of a batch is one point twice. Pairs that are meant to be different may still happen to be equal.
enum class Pairs : std::uint8_t { different, equal };

/// Pairs on their way through a lane type's kernels.
template <class F>
struct PairBatch {
    const PointPair<F>* pairs;
    std::size_t count;
    /// `group_bytes` for every `width` pairs or part of that, aligned to 64.
    void* scratch;
    /// Room for `count` indices: of the pairs whose slope may have no denominator, which lanes do not add.
    std::uint32_t* skipped;
    std::size_t skipped_count = 0;
    PrimeFieldOf<F> products[max_width];
    Affine<F> unused_sum;
};

/// `prepare` leaves a product for each lane. Replace each by `scale` over it, and `finish` writes the sums.
template <class F>
struct PairKernels {
    std::size_t width, group_bytes;
    PrimeFieldOf<F> scale;
    void (*prepare)(PairBatch<F>& batch);
    void (*finish)(const PairBatch<F>& batch);
};

/// Everything that one instruction set computes in lanes, for one curve.
template <class Curve>
struct Kernels {
    PairKernels<typename Curve::Fp> g1, g1_doubling;
    PairKernels<typename Curve::Fp2> g2, g2_doubling;
    NttKernels<typename Curve::Fr> ntt;
};

/// Each instruction set's code is compiled apart, for that set, and reached only through its table.
extern const Kernels<Bn254> avx2_bn254, ifma_bn254;
extern const Kernels<Bls12381> avx2_bls12_381, ifma_bls12_381;

/// The active CPU path's kernels, or null if it has no lanes.
template <class Curve>
const Kernels<Curve>* active_kernels() {
    if (active_cpu_path < CpuPath::avx2) return nullptr;
    if constexpr (Curve::id == CurveId::bn254) {
        return active_cpu_path == CpuPath::ifma ? &ifma_bn254 : &avx2_bn254;
    } else {
        return active_cpu_path == CpuPath::ifma ? &ifma_bls12_381 : &avx2_bls12_381;
    }
}

/// The same by field. Other fields than the two curves' have none.
template <class F, class Curve = Bn254>
const PairKernels<F>* active_pair_kernels(Pairs kind = Pairs::different) {
    [[maybe_unused]] const Kernels<Curve>* const all = active_kernels<Curve>();
    if constexpr (std::is_same_v<F, typename Curve::Fp>) {
        return all == nullptr ? nullptr : kind == Pairs::equal ? &all->g1_doubling : &all->g1;
    } else if constexpr (std::is_same_v<F, typename Curve::Fp2>) {
        return all == nullptr ? nullptr : kind == Pairs::equal ? &all->g2_doubling : &all->g2;
    } else if constexpr (std::is_same_v<Curve, Bn254>) {
        return active_pair_kernels<F, Bls12381>(kind);
    } else {
        return nullptr;
    }
}

template <class Curve>
const NttKernels<typename Curve::Fr>* active_ntt_kernels() {
    const Kernels<Curve>* const all = active_kernels<Curve>();
    return all != nullptr ? &all->ntt : nullptr;
}

}  // namespace millrace::lanes
