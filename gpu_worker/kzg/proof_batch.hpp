#pragma once

#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/formats/kzg/records.hpp"
#include "gpu_worker/kzg/checked_setup.hpp"

namespace millrace {

/// A batch that asks for proofs, copied out of its segments, since its polynomials are worked on in place.
template <class Curve>
struct ProofBatch {
    /// Throws `Fault::input` for a scalar past the modulus.
    explicit ProofBatch(const BatchView& batch)
        : lengths(batch.lengths), parts(batch.parts), scalars(joined(batch)), check(view()) {
        for (std::size_t first = 0; const std::uint32_t length : lengths)
            polynomials.emplace_back(&scalars[std::exchange(first, first + length)], length);
        records.reserve(lengths.size() * (1 + record_bytes(Curve::id, parts)));
    }
    ProofBatch(const ProofBatch&) = delete;
    ProofBatch& operator=(const ProofBatch&) = delete;

    [[nodiscard]] BatchView view() const { return {lengths, {std::span<const Scalar>(scalars)}}; }

    /// Opens each polynomial at its point, which leaves the quotients in their place.
    std::vector<Opening<Curve>> open(const CheckedSetup<Curve>& setup, std::span<const G1Affine<Curve>> commitments,
                                     const std::function<typename Curve::Fr(std::size_t)>& point_of) {
        std::vector<Opening<Curve>> openings(polynomials.size());
        parallel_for(openings.size(), [&](std::size_t i) {
            openings[i] = {commitments[i], point_of(i)};
            openings[i].value = setup.divider().divide(polynomials[i], openings[i].point);
        });
        const std::vector<G1Affine<Curve>> proofs = setup.commit(view());
        for (std::size_t i = 0; i < openings.size(); ++i) openings[i].proof = proofs.at(i);
        return openings;
    }

    void begin_record(const G1Affine<Curve>& commitment) {
        records.push_back(record_tag(parts));
        append({&commitment, 1});
    }
    void append(std::span<const G1Affine<Curve>> points) {
        const std::vector<std::uint8_t> bytes = encode_commitments<Curve>(points);
        records.insert(records.end(), bytes.begin(), bytes.end());
    }

    std::vector<std::uint32_t> lengths;
    KzgParts parts;
    std::vector<Scalar> scalars;
    BatchCheck<Curve> check;
    std::vector<std::span<Scalar>> polynomials;
    /// The results so far.
    std::vector<std::uint8_t> records;

private:
    static std::vector<Scalar> joined(const BatchView& batch) {
        std::vector<Scalar> all;
        all.reserve(batch.size().scalars);
        for (const auto piece : batch.pieces) all.insert(all.end(), piece.begin(), piece.end());
        return all;
    }
};

}  // namespace millrace
