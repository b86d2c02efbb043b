#pragma once

#include <cstdint>
#include <functional>

#include <optional>
#include "common/algebra/domain.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/circuit/quotient_basis.hpp"
#include "common/circuit/shape.hpp"
#include "common/formats/wire_set.hpp"
#include "common/os/shared_copy.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// What a key needs for gnark's commitments.
template <class Curve>
struct CommitmentBases {
    Groth16Shape shape;
    /// How many wires each commitment covers.
    std::vector<std::uint64_t> sizes;
    /// For all commitments in turn, a point for each wire: for the commitment, and for its proof of knowledge.
    UnalignedSpan<G1Affine<Curve>> plain, times_sigma;
};

/// A proving key, whatever file it came from. The spans borrow that file's mapping. Their lengths have been
/// checked; their points have not, and may be at infinity.
template <class Curve>
struct ProvingKey {
    QuotientBasis basis = QuotientBasis::coset_values;
    /// The length of the witness vector, which is more than the circuit's wires if it has commitments.
    std::uint64_t wires = 0;
    std::uint64_t publics = 0;
    Domain<typename Curve::Fr> domain;

    VerifyingKey<Curve> verifying_key;
    G1Affine<Curve> beta1, delta1;

    /// The wires that have points in A and in B. Unless `omits_unused_wires`, all do, and some of their points are at
    /// infinity.
    bool omits_unused_wires = false;
    WireSet a_wires, b_wires;
    /// A point for each of those wires.
    UnalignedSpan<G1Affine<Curve>> a, b1;
    UnalignedSpan<G2Affine<Curve>> b2;
    /// A point for each of the last wires: the private ones, or all in a derived key.
    UnalignedSpan<G1Affine<Curve>> l;
    /// A point for each scalar of the key's `basis`: one for each element of the domain, or two in a derived key.
    UnalignedSpan<G1Affine<Curve>> h;
    std::optional<CommitmentBases<Curve>> commitments;
    /// In a derived key, what is subtracted from each element of the domain in a, and then in b.
    std::span<const std::int8_t> row_offsets;

    /// Call it on bytes that have been copied, and their pages leave this process's memory. They can still be read
    /// again. Callable from any thread.
    std::function<void(std::span<const std::byte>)> done_with = [](std::span<const std::byte>) {};
    /// Where a back end keeps what it streams to its device. In a cluster, the workers of a node get the same memory.
    SharedCopySource shared_copy = private_copy;
    /// Set for a key that will make only a few proofs. While a back end holds this, it may read the points where they
    /// lie.
    std::shared_ptr<const void> lasting_file;
};

}  // namespace millrace
