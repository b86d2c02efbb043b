#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/formats/blinding.hpp"
#include "common/formats/proof_bytes.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

struct ProofOutcome {
    /// Whether the proof verifies. One that does not is only for comparing with a second attempt.
    bool valid = false;
    ProofBytes proof;
    std::vector<Scalar> publics;
    std::vector<PhaseTime> phases;
    /// From the device turning to the partition until its sums were back. Assembly and verification come after.
    Activity::Instant started, ended;
    std::vector<Activity> activities;
};

/// Groth16 for one circuit on one back end.
class Prover {
public:
    virtual ~Prover() = default;

    /// Proves, then verifies. Calls `on_input_read` as soon as the segments will not be read again. Throws if the
    /// partition's sizes do not fit the key. A back end takes `depth()` such calls at once, from as many threads.
    virtual ProofOutcome prove(const PartitionView& partition, const Blinding& blinding,
                               const std::function<void()>& on_input_read) = 0;

    /// How the back end holds the key, for the log. Empty if it has only one way.
    [[nodiscard]] virtual std::string plan() const { return {}; }
};

/// Makes the key resident. Its file may be closed afterwards.
template <class Curve>
std::unique_ptr<Prover> make_prover(Backend& backend, const ProvingKey<Curve>& key);

}  // namespace millrace
