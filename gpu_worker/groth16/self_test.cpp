#include "gpu_worker/groth16/self_test.hpp"

#include "common/base/error.hpp"
#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/groth16/known_proof.hpp"

namespace millrace {
namespace {

template <class Curve>
bool gives_known_answer(Backend& backend, QuotientBasis basis) {
    const KnownProof<Curve> proof(backend.self_test_log_size(), basis);
    const Pinned pinned(backend, proof.segment());
    return proof.is_given_by(*backend.load(proof.key()));
}

}  // namespace

void self_test(Backend& backend, CurveId curve) {
    const auto is_right = [&](QuotientBasis basis) {
        return with_curve(curve, [&]<class Curve>(Curve) { return gives_known_answer<Curve>(backend, basis); });
    };
    // bellperson's and gnark's keys have a kernel of their own on a GPU. On the CPU they have none.
    const bool with_params = backend.device() != "cpu";
    if (!is_right(QuotientBasis::coset_values) || (with_params && !is_right(QuotientBasis::coefficients))) {
        fail(Fault::device, "{} got a known {} proof wrong", backend.description(), curve_name(curve));
    }
}

}  // namespace millrace
