#pragma once

#include "common/matrices/matrices.hpp"
#include "gpu_worker/derivation/point_passes.hpp"

namespace millrace {

/// A derived key's own parts, as `ProvingKey` describes them. They start as zeros.
template <class Curve>
struct DerivedParts {
    std::span<std::int8_t> row_offsets;
    std::span<G1Affine<Curve>> h;
    /// Empty if there are no matrices, and the key's own L then serves.
    std::span<G1Affine<Curve>> l;
};

/// What `derive_bases` works in, if it has matrices.
std::uint64_t folding_bytes(const KeyHeader& key, std::size_t point_bytes);

/// Computes the parts, by the formulas of docs/derived-keys.md. `matrices` may be null. `scratch` is zeros, aligned
/// to 16.
template <class Curve>
void derive_bases(const ProvingKey<Curve>& key, const Matrices* matrices, const DerivedParts<Curve>& parts,
                  std::span<std::byte> scratch, Backend& backend, DerivationControl& control);

}  // namespace millrace
