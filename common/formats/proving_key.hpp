#pragma once

#include <cstdint>
#include <functional>

#include "common/algebra/domain.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/os/shared_copy.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

/// A proving key, whatever file it came from. The spans borrow that file's mapping. Their lengths have been
/// checked; their points have not, and may be at infinity.
template <class Curve>
struct ProvingKey {
    std::uint64_t wires = 0;
    std::uint64_t publics = 0;
    Domain<typename Curve::Fr> domain;

    VerifyingKey<Curve> verifying_key;
    G1Affine<Curve> beta1, delta1;

    /// A point for each wire.
    UnalignedSpan<G1Affine<Curve>> a, b1;
    UnalignedSpan<G2Affine<Curve>> b2;
    /// A point for each wire from `publics + 1` on.
    UnalignedSpan<G1Affine<Curve>> l;
    /// A point for each element of the domain. Its scalars are a b - c on the domain's coset, in natural order.
    UnalignedSpan<G1Affine<Curve>> h;

    /// Whoever has copied part of a span says so here, and those pages leave the process's memory. They can still
    /// be read again. Callable from any thread.
    std::function<void(std::span<const std::byte>)> done_with = [](std::span<const std::byte>) {};
    /// Where a back end keeps what it streams to its device. In a cluster, the workers of a node get the same memory.
    SharedCopySource shared_copy = private_copy;
};

}  // namespace millrace
