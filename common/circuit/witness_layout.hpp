#pragma once

#include "common/circuit/shape.hpp"

namespace millrace {

/// Where a partition's witness vector has what.
///
/// A gnark key with commitments has no point in L for their wires, and only the circuit's solver knows which those are.
/// So the solver's side repeats the private wires after the witness, in the order that the key needs them. Without
/// commitments, nothing follows the wires.
struct WitnessLayout {
    /// A commitment's point is cut into this many values of 24 bytes, as it lies in memory.
    static constexpr std::uint64_t values_per_point = 4, bytes_per_value = 24;

    explicit WitnessLayout(const Groth16Shape& shape)
        : hash(shape.wires),
          points(hash + 1),
          committed(points + values_per_point * shape.commitments),
          in_l(committed + shape.committed),
          size(shape.commitments == 0 ? shape.wires
                                      : in_l + shape.wires - shape.publics - 1 - shape.commitments - shape.committed) {}

    /// The first index of the `CommitmentHash`, the commitments, the values that they cover, and the values for L.
    std::uint64_t hash, points, committed, in_l;
    std::uint64_t size;
};

}  // namespace millrace
