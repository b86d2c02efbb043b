#include "gpu_worker/groth16/proof_timer.hpp"

#include <algorithm>
#include "gpu_worker/backend/pinned.hpp"

namespace millrace {
namespace {

template <class Curve>
std::optional<double> median_ms(Backend& backend, const KnownProof<Curve>& proof, unsigned runs,
                                const ProofTimer::Clock& clock) {
    const Pinned pinned(backend, proof.segment());
    const auto resident = backend.load(proof.key());
    std::vector<double> times;
    // The first run builds graphs and wakes the device, and does not count.
    while (times.size() <= runs) {
        const auto start = clock();
        if (!proof.is_given_by(*resident, backend.depth())) return std::nullopt;
        times.push_back(std::chrono::duration<double, std::milli>(clock() - start).count() / backend.depth());
    }
    std::sort(times.begin() + 1, times.end());
    return times[1 + runs / 2];
}

}  // namespace

std::optional<double> ProofTimer::time(Backend& backend, bool is_large) const {
    return is_large ? median_ms(backend, large_, 3, clock_) : median_ms(backend, small_, 15, clock_);
}

}  // namespace millrace
