#pragma once

#include <vector>

#include "common/algebra/curves.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/bellman/densities.hpp"

namespace millrace::bench {

/// A key with the sizes and densities of one of Filecoin's circuits, which takes seconds to make where a true one takes
/// a setup. Point i of each array is tau^i times the array's first, and tau has a small order, so the points repeat.
/// Each has an address of its own, so a device works as hard as on a true key.
struct PeriodicKey {
    using Fr = Bls12381::Fr;

    /// A prime factor of r - 1, and so the order of some tau.
    static constexpr std::size_t period = 10177;
    /// The power of tau that each array starts with.
    static constexpr std::size_t h_start = 0, l_start = 1000, a_start = 2000, b_start = 3000;

    explicit PeriodicKey(const filecoin::Shape& circuit);

    /// The .params, in a memory file. `ic` has a discrete logarithm for each input.
    [[nodiscard]] Descriptor write(const std::vector<Fr>& ic) const;

    filecoin::Shape shape;
    KeyHeader sizes;
    std::uint64_t rows;
    Densities densities;
    /// One period of tau's powers.
    std::vector<Fr> powers;
    /// The discrete logarithms of the header's points.
    Fr alpha = Fr::from_u64(11), beta = Fr::from_u64(13), gamma = Fr::from_u64(17), delta = Fr::from_u64(19);
};

}  // namespace millrace::bench
