#include "coordinator/scheduler/retry_policy.hpp"

#include <algorithm>

namespace millrace::scheduler {

bool AttemptHistory::record_loss(const Place& place) {
    tried_.push_back(place);
    return ++losses_ < max_losses;
}

AttemptHistory::Verdict AttemptHistory::record_proof(const Place& place, bool valid,
                                                     const std::vector<std::uint8_t>& proof) {
    forgoes_cpu_ = false;
    std::vector<Place> differing;
    for (const InvalidProof& earlier : invalid_) {
        if (earlier.witness == witness_ && earlier.bytes != proof) differing.push_back(earlier.place);
    }
    if (valid) return {Next::deliver, differing};
    // GPUs run the same kernels, so they could agree on a wrong answer. Only the CPU confirms that the inputs are at
    // fault.
    const auto confirms = [&](const InvalidProof& earlier) {
        return earlier.bytes == proof && (place.device == cpu_device || earlier.place.device == cpu_device);
    };
    if (std::any_of(invalid_.begin(), invalid_.end(), confirms)) return {Next::unsatisfied, differing};

    tried_.push_back(place);
    invalid_.push_back({place, proof, witness_});
    if (invalid_.size() == 1) return {Next::diagnose, {}};
    return {invalid_.size() < max_invalid_proofs ? Next::prove_again : Next::no_agreement, {}};
}

bool AttemptHistory::witness_has_changed() const {
    return std::any_of(invalid_.begin(), invalid_.end(), [this](const auto& each) { return each.witness != witness_; });
}

unsigned AttemptHistory::aversion(const Place& place) const {
    unsigned worst = 0;
    for (const Place& tried : tried_) {
        if (tried.worker == place.worker) return 2;
        if (tried.device == place.device) worst = 1;
    }
    return worst;
}

bool AttemptHistory::needs_cpu_instead_of(const std::string& device) const {
    return device != cpu_device && !forgoes_cpu_ && !invalid_.empty() &&
           (invalid_.size() > 1 || invalid_[0].place.device == device);
}

bool AttemptHistory::forgo_cpu() {
    const auto repeats_the_last = [this](const InvalidProof& earlier) {
        return earlier.bytes == invalid_.back().bytes;
    };
    forgoes_cpu_ = std::count_if(invalid_.begin(), invalid_.end(), repeats_the_last) == 1;
    return forgoes_cpu_;
}

}  // namespace millrace::scheduler
