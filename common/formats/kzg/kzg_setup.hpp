#pragma once

#include <functional>
#include <memory>

#include "common/algebra/curves.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// The bases of KZG commitments: scalar i of a polynomial multiplies point i. Each is finite and on the curve.
template <class Curve>
struct KzgSetup {
    /// Borrowed from the file's mapping, or from `decoded`.
    UnalignedSpan<G1Affine<Curve>> points;
    std::shared_ptr<const void> decoded;
    /// Call it on bytes that have been copied, so that their pages can leave this process's memory.
    std::function<void(std::span<const std::byte>)> done_with = [](std::span<const std::byte>) {};
};

/// Reads and checks the first `count` points, which are at most the header's `points`. A damaged one is a
/// `Fault::input` that gives its position.
template <class Curve>
KzgSetup<Curve> read_setup(const MappedFile& file, std::uint64_t count);

}  // namespace millrace
