#pragma once

#include <functional>
#include <memory>

#include <optional>
#include <vector>
#include "common/algebra/curves.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// What a blob's cell proofs need of a setup. Nothing has yet shown that they are powers of its tau.
template <class Curve>
struct CellPoints {
    std::vector<G1Affine<Curve>> monomials;
    G2Affine<Curve> tau_to_cell_size;
};

/// The bases of KZG commitments: scalar i of a polynomial multiplies point i. Each is finite and on the curve.
template <class Curve>
struct KzgSetup {
    /// Borrowed from the file's mapping, or from `decoded`.
    UnalignedSpan<G1Affine<Curve>> points;
    std::shared_ptr<const void> decoded;
    /// Call it on bytes that have been copied, so that their pages can leave this process's memory.
    std::function<void(std::span<const std::byte>)> done_with = [](std::span<const std::byte>) {};
    /// If this is not 0, the points are slices of that length, and so is each polynomial. A batch's polynomials take
    /// the slices in turn, and then begin again.
    std::uint32_t slice_points = 0;

    // Back ends ignore the rest.

    /// Whether a polynomial is a blob's evaluations, and not coefficients.
    bool takes_blobs = false;
    /// In G2, if the file has a sound one.
    std::optional<G2Affine<Curve>> tau;
    /// Null if the file lacks them. They are read only for the first job that needs them.
    std::function<CellPoints<Curve>()> read_cell_points;
};

/// Reads and checks the first `count` points, which are at most the header's `points`. A damaged one is a
/// `Fault::input` that gives its position.
template <class Curve>
KzgSetup<Curve> read_setup(const MappedFile& file, std::uint64_t count);

}  // namespace millrace
