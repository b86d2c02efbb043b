#pragma once

#include "common/formats/proof_bytes.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// What a partition gave: a proof, or a batch's commitments.
struct ProofOutcome {
    /// Whether it passed its checks. One that did not is only for comparing with a second attempt.
    bool valid = false;
    ProofBytes proof;
    std::vector<Scalar> publics;
    std::vector<PhaseTime> phases;
    /// From the device turning to the partition until its sums were back. Assembly and verification come after.
    Activity::Instant started, ended;
    std::vector<Activity> activities;
};

/// A `Prover` or a `Committer`.
class LoadedKey {
public:
    virtual ~LoadedKey() = default;

    /// How the back end holds it, for the log. Empty if it has only one way.
    [[nodiscard]] virtual std::string plan() const { return {}; }
};

}  // namespace millrace
