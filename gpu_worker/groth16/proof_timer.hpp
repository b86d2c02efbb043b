#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include "gpu_worker/groth16/known_proof.hpp"

namespace millrace {

/// Times a back end on proofs whose answers are known.
class ProofTimer {
public:
    using Clock = std::function<std::chrono::steady_clock::time_point()>;

    ProofTimer(unsigned small_log_size, unsigned large_log_size, Clock clock = std::chrono::steady_clock::now)
        : small_(small_log_size, QuotientBasis::coset_values),
          large_(large_log_size, QuotientBasis::coefficients),
          clock_(std::move(clock)) {}

    /// The median milliseconds of a proof in a full pipeline. Empty if any answer was wrong.
    [[nodiscard]] std::optional<double> time(Backend& backend, bool is_large) const;

private:
    KnownProof<Bn254> small_;
    KnownProof<Bls12381> large_;
    Clock clock_;
};

}  // namespace millrace
