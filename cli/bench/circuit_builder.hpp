#pragma once

#include <random>
#include <vector>

#include "cli/bench/circuits.hpp"
#include "common/base/check.hpp"
#include "common/formats/snarkjs/r1cs.hpp"

namespace millrace {

using Wire = std::uint32_t;

/// Hands out wires and passes rows on, up to an exact count.
class CircuitBuilder {
public:
    static constexpr Wire constant_wire = 0, output_wire = 1;

    CircuitBuilder(const CircuitSpec& spec, const ConstraintSink& sink)
        : sink_(sink), random_(spec.seed), rows_left_(spec.rows - 3) {
        witness_.reserve(spec.rows + 2);
    }

    /// Not counting the row that `finish` adds.
    [[nodiscard]] std::uint64_t rows_left() const { return rows_left_; }
    [[nodiscard]] const Scalar& value(Wire wire) const { return witness_[wire]; }
    /// The engine's own output, which unlike a distribution's is the same in every standard library.
    std::uint64_t random() { return random_(); }

    Wire add_wire(const Scalar& value) {
        witness_.push_back(value);
        return static_cast<Wire>(witness_.size() - 1);
    }

    void add_row(const Constraint& constraint) {
        MILLRACE_CHECK(rows_left_ > 0);
        --rows_left_;
        sink_(constraint);
    }

    /// Makes `sum`, whose value is `value`, the public signal. Returns the witness.
    std::vector<Scalar> finish(std::vector<Term> sum, const Scalar& value) {
        MILLRACE_CHECK(rows_left_ == 0);
        witness_[output_wire] = value;
        sink_({std::move(sum), {{constant_wire, Scalar{1}}}, {{output_wire, Scalar{1}}}});
        return std::move(witness_);
    }

private:
    const ConstraintSink& sink_;
    std::mt19937_64 random_;
    std::uint64_t rows_left_;
    std::vector<Scalar> witness_{Scalar{1}, Scalar{0}};
};

/// Each passes its constraints to `sink` and returns the witness.
std::vector<Scalar> generate_bits_circuit(const CircuitSpec& spec, const ConstraintSink& sink);
std::vector<Scalar> generate_dense_circuit(const CircuitSpec& spec, const ConstraintSink& sink);

}  // namespace millrace
