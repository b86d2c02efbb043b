#pragma once

#include <cstring>
#include <vector>

#include "common/base/error.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// A proof on either curve, for code that only carries it: the bytes of a `Proof<Curve>`. Any commitments follow, and
/// then their proof of knowledge.
struct ProofBytes {
    CurveId curve = CurveId::bn254;
    std::vector<std::uint8_t> bytes;

    template <class Curve>
    static ProofBytes of(const Proof<Curve>& proof, const ProofCommitments<Curve>& commitments = {}) {
        ProofBytes result{Curve::id, std::vector<std::uint8_t>(sizeof(proof))};
        std::memcpy(result.bytes.data(), &proof, sizeof(proof));
        const auto append = [&](const G1Affine<Curve>& point) {
            const auto* start = reinterpret_cast<const std::uint8_t*>(&point);
            result.bytes.insert(result.bytes.end(), start, start + sizeof(point));
        };
        for (const auto& point : commitments.points) append(point);
        if (!commitments.points.empty()) append(commitments.knowledge);
        return result;
    }

    template <class Curve>
    [[nodiscard]] Proof<Curve> as() const {
        Proof<Curve> proof;
        if (curve != Curve::id || bytes.size() < sizeof(proof) || bytes.size() % sizeof(proof.a) != 0) {
            fail(Fault::system, "{} bytes are not a proof on {}", bytes.size(), curve_name(Curve::id));
        }
        std::memcpy(&proof, bytes.data(), sizeof(proof));
        return proof;
    }

    template <class Curve>
    [[nodiscard]] ProofCommitments<Curve> commitments() const {
        constexpr std::size_t start = sizeof(Proof<Curve>);
        static_cast<void>(as<Curve>());
        if (bytes.size() == start) return {};
        ProofCommitments<Curve> result{std::vector<G1Affine<Curve>>((bytes.size() - start) / sizeof(G1Affine<Curve>))};
        std::memcpy(result.points.data(), &bytes[start], bytes.size() - start);
        result.knowledge = result.points.back();
        result.points.pop_back();
        return result;
    }

    friend bool operator==(const ProofBytes&, const ProofBytes&) = default;
};

}  // namespace millrace
