#pragma once

#include "common/segment/batch.hpp"
#include "gpu_worker/backend/loaded_key.hpp"

namespace millrace {

/// KZG commitments and proofs for one setup on one back end.
class Committer : public LoadedKey {
public:
    /// Commits, then checks that each result is on the curve; and, if the batch asks, that a random combination of them
    /// is right. A batch with parts is always checked. Otherwise as `Prover::prove`.
    virtual ProofOutcome commit(const BatchView& batch, const std::function<void()>& on_input_read) = 0;
    ProofOutcome run(const Work& work) final {
        BatchView batch = read_batch(work.segments, work.tag);
        // An earlier attempt may have failed another job's check, in a merged batch.
        batch.check |= work.is_retry;
        if (batch.check) work.on_host_check(batch.size().scalars);
        return commit(batch, work.on_input_read);
    }
};

/// Makes the setup resident, and throws `Fault::device` unless a small batch then comes out right. Checks read the
/// setup's points again, so they must outlive the committer.
template <class Curve>
std::unique_ptr<Committer> make_committer(Backend& backend, KzgSetup<Curve> setup);

}  // namespace millrace
