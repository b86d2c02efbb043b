#include "gpu_worker/kzg/cell_prover.hpp"

#include <algorithm>
#include <array>

#include "common/algebra/batch.hpp"
#include "common/base/error.hpp"
#include "common/formats/kzg/trusted_setup.hpp"
#include "gpu_worker/kzg/host_sums.hpp"

namespace millrace {
namespace {

/// A blob's coefficients are a table with this many rows, of `scalars_per_cell` columns.
constexpr std::size_t coefficient_rows = blob_scalars / scalars_per_cell;
constexpr std::size_t scalars_per_blob = cells_per_blob * scalars_per_cell;
static_assert(proof_batch_scalars / blob_scalars * scalars_per_blob <= full_batch.scalars,
              "a batch of blobs is one for the back end");

[[noreturn]] void fail_as_other_powers(std::string_view which) {
    fail(Fault::input, "the setup is damaged: {}. Compare its hash with the ceremony's", which);
}

}  // namespace

CellProver::CellProver(Backend& backend, CellPoints<Bls12381> points)
    : points_(std::move(points)), transforms_(backend) {
    std::vector<Point> columns(scalars_per_blob, Point::infinity());
    for (std::size_t i = 0; i < blob_scalars; ++i)
        columns[i % scalars_per_cell * cells_per_blob + i / scalars_per_cell] = points_.monomials[i];
    transforms_.apply({cell_bits, root_.inverse(), Transform<Fr>::Order::to_reversed}, columns);

    std::vector<Point> slices(scalars_per_blob);
    for (std::size_t i = 0; i < slices.size(); ++i)
        slices[i] = columns[i % scalars_per_cell * cells_per_blob + i / scalars_per_cell];
    if (std::ranges::any_of(slices, &Point::is_infinity)) fail_as_other_powers("its monomial points repeat");
    slices_ =
        backend.load(KzgSetup<Bls12381>{.points = UnalignedSpan<Point>(slices), .slice_points = scalars_per_cell});
}

std::vector<CellProver::Point> CellProver::sum_slices(Blobs blobs) const {
    // This is the inverse transform's factor, which costs less on scalars than on points.
    const Fr scale = Fr::from_u64(cells_per_blob).inverse();
    std::vector<Scalar> scalars(blobs.size() * scalars_per_blob);
    parallel_for(blobs.size(), [&](std::size_t blob) {
        for (std::size_t column = 0; column < scalars_per_cell; ++column) {
            std::array<Fr, cells_per_blob> values{};
            for (std::size_t row = 0; row < coefficient_rows; ++row)
                values[row] = blobs[blob][row * scalars_per_cell + column] * scale;
            forward_.apply(values);
            for (std::size_t slice = 0; slice < cells_per_blob; ++slice)
                scalars[blob * scalars_per_blob + slice * scalars_per_cell + column] = values[slice].montgomery;
        }
    });
    const BatchView batch{std::vector<std::uint32_t>(blobs.size() * cells_per_blob, scalars_per_cell),
                          {std::span<const Scalar>(scalars)}};
    const std::vector<G1<Bls12381>> sums = slices_->commit(batch, [] {}).sums;
    std::vector<Point> points(sums.size());
    batch_to_affine<Bls12381::Fp>(sums, points);
    return points;
}

CellProofs CellProver::prove(Blobs blobs, PhaseClock& clock) {
    CellProofs result{.proofs = sum_slices(blobs)};
    clock.end("msm", Activity::Kind::kernel);

    transforms_.apply(inverse_, result.proofs);
    // The correlation at lag 0 is the commitment. The next lags are the coefficients of the polynomial whose values are
    // the proofs, and the negative lags are of no use.
    for (auto lags = result.proofs.begin(); lags != result.proofs.end(); lags += cells_per_blob) {
        result.commitments.push_back(*lags);
        std::fill(std::shift_left(lags, lags + coefficient_rows, 1), lags + cells_per_blob, Point::infinity());
    }
    transforms_.apply(forward_, result.proofs);
    clock.end("point_fft", Activity::Kind::kernel);
    return result;
}

bool CellProver::holds(Blobs blobs, const CellProofs& claimed) const {
    // Cell j lies where x^64 = c_j, and claims: commitment - remainder_j(tau) + c_j proof_j = tau^64 proof_j.
    std::array<Fr, cells_per_blob> constants{Fr::zero(), Fr::one()};
    forward_.apply(constants);
    const std::vector<Weight> weights = random_weights(claimed.proofs.size());
    std::vector<Scalar> shifted(weights.size()), totals(blobs.size()), remainder(scalars_per_cell);
    for (std::size_t blob = 0; blob < blobs.size(); ++blob) {
        // For each row m, the sum over the cells of weight_j c_j^m.
        std::array<Fr, coefficient_rows> row_weights{};
        for (std::size_t cell = 0; cell < cells_per_blob; ++cell) {
            Fr term = element_of<Fr>(weights[blob * cells_per_blob + cell]);
            shifted[blob * cells_per_blob + cell] = (term * constants[cell]).to_int();
            for (Fr& sum : row_weights) sum += std::exchange(term, term * constants[cell]);
        }
        totals[blob] = row_weights[0].to_int();
        for (std::size_t i = 0; i < blob_scalars; ++i) {
            Scalar& sum = remainder[i % scalars_per_cell];
            sum = (Fr{sum} - blobs[blob][i] * row_weights[i / scalars_per_cell]).montgomery;
        }
    }
    const UnalignedSpan<Point> proofs(claimed.proofs);
    return are_all_in_g1<Bls12381>(claimed.proofs) &&
           is_product<Bls12381>(parallel_combination(UnalignedSpan<Point>(claimed.commitments), totals) +
                                    parallel_combination(UnalignedSpan<Point>(points_.monomials), remainder) +
                                    parallel_combination(proofs, shifted),
                                parallel_combination(proofs, weights), points_.tau_to_cell_size);
}

void CellProver::check_points(const G2Affine<Bls12381>& tau) const {
    const std::vector<Weight> weights = random_weights(blob_scalars - 1);
    const UnalignedSpan<Point> powers(points_.monomials);
    if (powers[0] != Bls12381::g1 || !are_all_in_g1<Bls12381>(points_.monomials) ||
        !is_product<Bls12381>(parallel_combination(powers.subspan(1, weights.size()), weights),
                              parallel_combination(powers, weights), tau))
        fail_as_other_powers("its monomial points are not the powers of its tau");
    if (!is_product<Bls12381>(G1<Bls12381>::from_affine(powers[scalars_per_cell]), G1<Bls12381>::from_affine(powers[0]),
                              points_.tau_to_cell_size))
        fail_as_other_powers("its 65th point of G2 is not a power of its tau");
}

}  // namespace millrace
