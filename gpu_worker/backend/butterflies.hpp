#pragma once

#include <span>

#include "common/algebra/curves.hpp"

namespace millrace {

/// The step that FFTs of points are made of, a batch at a time. It is for one thread, and must not outlive its back
/// end.
template <class Curve>
class Butterflies {
public:
    virtual ~Butterflies() = default;

    /// The most that one call takes.
    [[nodiscard]] virtual std::size_t batch_size() const = 0;
    /// Replaces each low and high by low + factor high and low - factor high. The spans have one length.
    virtual void run(std::span<G1Affine<Curve>> lows, std::span<G1Affine<Curve>> highs,
                     std::span<const typename Curve::Fr> factors) = 0;
};

}  // namespace millrace
