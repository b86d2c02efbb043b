#pragma once

#include <functional>

#include "common/formats/snarkjs/r1cs.hpp"
#include "synth_worker/filecoin/circuits/system.hpp"

namespace millrace::filecoin {

struct PlainWord;
class PlainWords;

/// Spells a circuit out: every variable's value, and every row's terms. It is the definition that the fast system is
/// held to, and it does not ask whether the rows hold.
class PlainSystem {
public:
    struct Num {
        std::uint32_t wire = 0;
        Element value{};
    };

    struct Sum {
        /// A wire may repeat.
        std::vector<Term> terms;

        Sum() = default;
        Sum(const Num& num) : terms{Term{num.wire, Scalar{1}}} {}

        void add(std::uint32_t wire, const Element& coefficient) { terms.push_back({wire, coefficient.plain}); }

        friend Sum operator+(Sum left, const Sum& right);
        friend Sum operator-(Sum left, const Sum& right);
        friend Sum operator*(const Element& factor, Sum sum);
    };

    using Word = PlainWord;
    using Words = PlainWords;

    /// Either may be empty.
    struct Sinks {
        /// Gets each private variable in turn.
        std::function<void(const Element&)> on_value;
        /// Gets each row, with its terms merged, in rising order of their wires, and with no zero among them.
        ConstraintSink on_row;
    };

    /// Wire 0 is the constant one, and the public inputs follow it. `inputs` must outlive this.
    PlainSystem(std::span<const Element> inputs, Sinks sinks)
        : inputs_(inputs), sinks_(std::move(sinks)), wires_(1 + inputs.size()) {}

    static Num one() { return {0, Element::of(1)}; }
    Num allocate(const Element& value);
    Num input();
    void enforce(const Sum& a, const Sum& b, const Sum& c);
    Num poseidon(Poseidon hash, std::span<const Num> preimage);

    /// The counts so far. `wires` includes every input, used or not.
    [[nodiscard]] std::uint32_t wires() const { return wires_; }
    [[nodiscard]] std::uint32_t used_inputs() const { return used_inputs_; }

private:
    std::span<const Element> inputs_;
    Sinks sinks_;
    std::uint32_t wires_, used_inputs_ = 0;
    Constraint row_;
};

}  // namespace millrace::filecoin
