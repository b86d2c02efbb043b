#pragma once

#include <cstring>
#include <vector>

#include "common/base/error.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// A proof on either curve, for code that only carries it: the bytes of a `Proof<Curve>`.
struct ProofBytes {
    CurveId curve = CurveId::bn254;
    std::vector<std::uint8_t> bytes;

    template <class Curve>
    static ProofBytes of(const Proof<Curve>& proof) {
        ProofBytes result{Curve::id, std::vector<std::uint8_t>(sizeof(proof))};
        std::memcpy(result.bytes.data(), &proof, sizeof(proof));
        return result;
    }

    template <class Curve>
    [[nodiscard]] Proof<Curve> as() const {
        Proof<Curve> proof;
        if (curve != Curve::id || bytes.size() != sizeof(proof)) {
            fail(Fault::system, "{} bytes are not a proof on {}", bytes.size(), curve_name(Curve::id));
        }
        std::memcpy(&proof, bytes.data(), sizeof(proof));
        return proof;
    }

    friend bool operator==(const ProofBytes&, const ProofBytes&) = default;
};

}  // namespace millrace
