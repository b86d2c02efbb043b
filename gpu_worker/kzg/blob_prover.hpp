#pragma once

#include "gpu_worker/kzg/blob_forms.hpp"
#include "gpu_worker/kzg/cell_prover.hpp"
#include "gpu_worker/kzg/proof_batch.hpp"

namespace millrace {

/// Everything that Ethereum wants for a blob. Thread-safe.
class BlobProver {
public:
    /// Both must outlive it. Nothing is prepared until the first batch.
    BlobProver(Backend& backend, const CheckedSetup<Bls12381>& setup) : backend_(backend), setup_(setup) {}

    /// Writes the batch's records, and says whether they passed their checks.
    bool prove(ProofBatch<Bls12381>& batch, PhaseClock& clock);

private:
    struct Prepared {
        BlobForms forms;
        CellProver cells;
    };

    std::shared_ptr<Prepared> prepared(PhaseClock& clock);

    Backend& backend_;
    const CheckedSetup<Bls12381>& setup_;
    std::mutex mutex_;
    std::shared_ptr<Prepared> prepared_;
};

}  // namespace millrace
