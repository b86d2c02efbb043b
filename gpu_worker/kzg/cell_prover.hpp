#pragma once

#include <bit>

#include "common/circuit/kzg_parts.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/kzg/point_transforms.hpp"

namespace millrace {

/// The commitments and cell proofs of some blobs.
struct CellProofs {
    std::vector<G1Affine<Bls12381>> commitments;
    /// `cells_per_blob` for each.
    std::vector<G1Affine<Bls12381>> proofs;
};

/// All proofs of a blob's cells at once, by the method of Feist and Khovratovich. docs/internals.md derives it. A blob
/// is its coefficients, as `BlobForms` gives them. Thread-safe.
class CellProver {
public:
    using Fr = Bls12381::Fr;
    using Blobs = std::span<const std::vector<Fr>>;

    /// Transforms the monomial points, and makes the results resident.
    CellProver(Backend& backend, CellPoints<Bls12381> points);

    [[nodiscard]] CellProofs prove(Blobs blobs, PhaseClock& clock);

    /// One pairing check on the host, of a random combination of all proofs. The commitments must be in G1.
    [[nodiscard]] bool holds(Blobs blobs, const CellProofs& claimed) const;

    /// Throws `Fault::input` unless the points are powers of `tau`. It is for finding out why a check has failed.
    void check_points(const G2Affine<Bls12381>& tau) const;

private:
    using Point = G1Affine<Bls12381>;
    static constexpr unsigned cell_bits = std::countr_zero(cells_per_blob);

    /// For each blob, the transform of the correlation of its coefficients with the monomial points.
    [[nodiscard]] std::vector<Point> sum_slices(Blobs blobs) const;

    CellPoints<Bls12381> points_;
    Fr root_ = params_domain<Bls12381>(cell_bits).root;
    Transform<Fr> forward_{cell_bits, root_, Transform<Fr>::Order::to_reversed};
    Transform<Fr> inverse_{cell_bits, root_.inverse(), Transform<Fr>::Order::from_reversed};
    PointTransforms<Bls12381> transforms_;
    std::unique_ptr<ResidentSetup<Bls12381>> slices_;
};

}  // namespace millrace
