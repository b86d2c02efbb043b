#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/algebra/pairing.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// The name of the first point that is off its curve or outside its subgroup, as snarkjs's JSON spells it.
/// A key's alpha, beta, gamma and delta must also be finite, or anyone could make a proof.
template <class Curve>
std::optional<std::string> first_bad_point(const VerifyingKey<Curve>& key);
template <class Curve>
std::optional<std::string> first_bad_point(const Proof<Curve>& proof);

/// A verifying key with the work that does not depend on the proof already done.
template <class Curve>
class PreparedVerifyingKey {
public:
    /// A key with a bad point accepts no proof, but its subgroups are left to `first_bad_point`.
    explicit PreparedVerifyingKey(const VerifyingKey<Curve>& key);

    /// False also for a point outside its group, a signal past the modulus, or a wrong count of signals.
    [[nodiscard]] bool verify(const Proof<Curve>& proof, std::span<const Scalar> publics,
                              const ProofCommitments<Curve>& commitments = {},
                              CommitmentHash hash = CommitmentHash::by_default) const;

private:
    /// Whether the prover knows what it committed to.
    [[nodiscard]] bool shows_knowledge(const ProofCommitments<Curve>& commitments,
                                       const typename Curve::Fr& challenge) const;

    bool sound_;
    std::vector<G1Affine<Curve>> ic_;
    std::vector<CommitmentKey<Curve>> commitment_keys_;
    typename Pairing<Curve>::Lines gamma_, delta_;
    /// The Miller loop of alpha and beta.
    typename Pairing<Curve>::Target alpha_beta_;
};

}  // namespace millrace
