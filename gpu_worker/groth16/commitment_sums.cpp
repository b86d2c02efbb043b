#include "gpu_worker/groth16/commitment_sums.hpp"

#include <cstring>

#include "common/circuit/witness_layout.hpp"
#include "common/verifier/commitment_hashes.hpp"
#include "gpu_worker/backend/phase_clock.hpp"

namespace millrace {

template <class Curve>
CommitmentSums<Curve>::Bases::Bases(Backend& backend, UnalignedSpan<G1Affine<Curve>> points) {
    if (points.empty()) return;
    // A setup's points must be finite, so the generator stands in, and gets no scalar.
    const auto finite = std::make_shared<std::vector<G1Affine<Curve>>>(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
        (*finite)[i] = points[i].is_infinity() ? Curve::g1 : points[i];
        if (points[i].is_infinity()) at_infinity_.push_back(i);
    }
    resident_ = backend.load(KzgSetup<Curve>{UnalignedSpan<G1Affine<Curve>>(*finite), finite});
}

template <class Curve>
G1<Curve> CommitmentSums<Curve>::Bases::sum(std::vector<Scalar> scalars) const {
    if (scalars.empty()) return {};
    for (const std::size_t index : at_infinity_) {
        if (index < scalars.size()) scalars[index] = {};
    }
    return resident_->commit({{static_cast<std::uint32_t>(scalars.size())}, {std::span<const Scalar>(scalars)}}, [] {})
        .sums.at(0);
}

template <class Curve>
CommitmentSums<Curve>::CommitmentSums(Backend& backend, const CommitmentBases<Curve>& bases,
                                      std::vector<CommitmentKey<Curve>> keys)
    : shape_(bases.shape),
      sizes_(bases.sizes),
      keys_(std::move(keys)),
      plain_(backend, bases.plain),
      times_sigma_(backend, bases.times_sigma) {}

template <class Curve>
ProofOutcome CommitmentSums<Curve>::commit(const BatchView& batch, const std::function<void()>& on_input_read) const {
    if (batch.lengths.size() != 1 || batch.lengths[0] > shape_.committed)
        fail(Fault::input, "the key commits to {} values, one commitment at a time", shape_.committed);
    ProofOutcome outcome{.started = std::chrono::steady_clock::now(), .is_proof = false};
    PhaseClock clock;
    std::vector<Scalar> scalars;
    for (const auto piece : batch.pieces) scalars.insert(scalars.end(), piece.begin(), piece.end());
    on_input_read();
    const G1Affine<Curve> point = plain_.sum(std::move(scalars)).to_affine();
    clock.end("commit", Activity::Kind::kernel);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&point);
    outcome.proof = {Curve::id, {bytes, bytes + sizeof(point)}};
    outcome.valid = point.is_on_curve(Curve::b1);
    outcome.phases = clock.phases();
    outcome.activities = clock.activities();
    outcome.ended = std::chrono::steady_clock::now();
    return outcome;
}

template <class Curve>
CommitmentInput<Curve> CommitmentSums<Curve>::read(const PartitionView& partition) const {
    const WitnessLayout layout(shape_);
    const auto values = [&](std::uint64_t first, std::uint64_t end) {
        return unpack_values(partition, VectorId::witness, first, end, Curve::Fr::modulus());
    };
    const std::vector<Scalar> head = values(layout.hash, layout.committed);
    CommitmentInput<Curve> input{head[0].is_zero() ? CommitmentHash::by_default : CommitmentHash::solidity,
                                 {},
                                 values(layout.committed, layout.in_l)};
    for (auto piece = head.begin() + 1; piece != head.end();) {
        std::array<std::byte, WitnessLayout::values_per_point * WitnessLayout::bytes_per_value> bytes;
        for (std::size_t at = 0; at < bytes.size(); at += WitnessLayout::bytes_per_value)
            std::memcpy(&bytes[at], &*piece++, WitnessLayout::bytes_per_value);
        std::memcpy(&input.points.emplace_back(), bytes.data(), sizeof(G1Affine<Curve>));
        // Such a proof will not verify, and no arithmetic need meet its bytes.
        if (!input.points.back().is_on_curve(Curve::b1)) input.points.back() = {};
    }
    return input;
}

template <class Curve>
ProofCommitments<Curve> CommitmentSums<Curve>::prove_knowledge(const CommitmentInput<Curve>& input,
                                                               std::span<const Scalar> publics) const {
    using Fr = typename Curve::Fr;
    const Fr challenge = folding_challenge<Fr>(commitment_values<Curve>(keys_, input.hash, input.points, publics));
    // The weights go on the sums, since the values are mostly short.
    G1<Curve> knowledge{};
    Fr weight = Fr::one();
    std::uint64_t first = 0;
    for (const std::uint64_t size : sizes_) {
        std::vector<Scalar> scalars(first + size);
        std::copy_n(input.committed.begin() + first, size, scalars.begin() + first);
        knowledge += multiply(times_sigma_.sum(std::move(scalars)).to_affine(), weight.to_int());
        weight *= challenge;
        first += size;
    }
    return {input.points, knowledge.to_affine()};
}

template class CommitmentSums<Bn254>;
template class CommitmentSums<Bls12381>;

}  // namespace millrace
