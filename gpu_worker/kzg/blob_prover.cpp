#include "gpu_worker/kzg/blob_prover.hpp"

namespace millrace {

std::shared_ptr<BlobProver::Prepared> BlobProver::prepared(PhaseClock& clock) {
    const std::lock_guard lock(mutex_);
    if (prepared_) return prepared_;
    if (!setup_.points().read_cell_points) fail(Fault::input, "the setup lacks the points for cell proofs");
    prepared_.reset(new Prepared{{}, {backend_, setup_.points().read_cell_points()}});
    clock.end("cell_bases", Activity::Kind::kernel);
    return prepared_;
}

bool BlobProver::prove(ProofBatch<Bls12381>& batch, PhaseClock& clock) {
    const auto ready = prepared(clock);
    const std::size_t count = batch.polynomials.size();
    std::vector<std::vector<Bls12381::Fr>> coefficients(count);
    std::vector<std::vector<std::uint8_t>> cells(count);
    std::atomic<bool> are_cells_right = true;
    parallel_for(count, [&](std::size_t i) {
        const std::span<const Scalar> blob = batch.polynomials[i];
        coefficients[i] = ready->forms.coefficients(blob);
        if (!batch.parts.has(KzgParts::cells)) return;
        const std::vector<Scalar> extension = ready->forms.extension(coefficients[i]);
        append_scalars(cells[i], blob);
        append_scalars(cells[i], extension);
        if (!ready->forms.extends({blob.begin(), blob.end()}, extension)) are_cells_right = false;
    });
    clock.end("interpolate", Activity::Kind::host);

    const CellProofs proved = ready->cells.prove(coefficients, clock);
    std::vector<Opening<Bls12381>> openings;
    if (batch.parts.has(KzgParts::blob_proof)) {
        openings = batch.open(setup_, proved.commitments, [&](std::size_t i) {
            return blob_challenge(batch.polynomials[i], proved.commitments[i]);
        });
        clock.end("open", Activity::Kind::kernel);
    }
    for (std::size_t i = 0; i < count; ++i) {
        batch.begin_record(proved.commitments[i]);
        const auto hash = versioned_hash(proved.commitments[i]);
        batch.records.insert(batch.records.end(), hash.begin(), hash.end());
        batch.append(std::span(proved.proofs).subspan(i * cells_per_blob, cells_per_blob));
        batch.records.insert(batch.records.end(), cells[i].begin(), cells[i].end());
        if (!openings.empty()) batch.append({&openings[i].proof, 1});
    }
    clock.end("assemble", Activity::Kind::host);

    const bool is_right = are_cells_right && setup_.are_right(batch.check, proved.commitments, openings) &&
                          ready->cells.holds(coefficients, proved);
    clock.end("verify", Activity::Kind::host);
    if (is_right) return true;
    ready->cells.check_points(setup_.points().tau.value());
    // The device made the bases too, so the next batch has them made again.
    const std::lock_guard lock(mutex_);
    if (prepared_ == ready) prepared_ = nullptr;
    return false;
}

}  // namespace millrace
