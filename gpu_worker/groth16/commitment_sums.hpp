#pragma once

#include "gpu_worker/backend/loaded_key.hpp"

namespace millrace {

/// What a partition says about its commitments, copied out of the segments.
template <class Curve>
struct CommitmentInput {
    CommitmentHash hash;
    std::vector<G1Affine<Curve>> points;
    /// The values that the commitments cover, in turn.
    std::vector<Scalar> committed;
};

/// The two kinds of sum that gnark's commitments need, on a back end.
template <class Curve>
class CommitmentSums {
public:
    CommitmentSums(Backend& backend, const CommitmentBases<Curve>& bases, std::vector<CommitmentKey<Curve>> keys);

    /// For a solver, which needs each commitment before it can go on. The batch is one polynomial, with zeros for the
    /// wires of earlier commitments. The proof is the check of this result.
    [[nodiscard]] ProofOutcome commit(const BatchView& batch, const std::function<void()>& on_input_read) const;

    [[nodiscard]] CommitmentInput<Curve> read(const PartitionView& partition) const;
    [[nodiscard]] ProofCommitments<Curve> prove_knowledge(const CommitmentInput<Curve>& input,
                                                          std::span<const Scalar> publics) const;

private:
    /// Bases on the device, of which any may be at infinity.
    class Bases {
    public:
        Bases(Backend& backend, UnalignedSpan<G1Affine<Curve>> points);
        [[nodiscard]] G1<Curve> sum(std::vector<Scalar> scalars) const;

    private:
        std::vector<std::size_t> at_infinity_;
        std::unique_ptr<ResidentSetup<Curve>> resident_;
    };

    Groth16Shape shape_;
    std::vector<std::uint64_t> sizes_;
    std::vector<CommitmentKey<Curve>> keys_;
    Bases plain_, times_sigma_;
};

}  // namespace millrace
