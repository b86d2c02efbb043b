#include <array>

#include "cli/bench/circuit_builder.hpp"
#include "common/algebra/curves.hpp"

namespace millrace {
namespace {

/// A chain of steps over a state of three elements: a linear mix plus a constant, then its fifth power.
template <class Fr>
class DenseCircuit {
public:
    DenseCircuit(const CircuitSpec& spec, const ConstraintSink& sink) : builder_(spec, sink) {}

    std::vector<Scalar> generate() {
        constexpr unsigned step_rows = 3, distinct_steps = 128;
        std::vector<std::array<Scalar, width + 1>> steps(distinct_steps);
        for (auto& coefficients : steps) {
            for (Scalar& coefficient : coefficients) coefficient = random_scalar();
        }
        for (Wire& wire : state_) wire = builder_.add_wire(random_scalar());
        for (std::uint64_t step = 0; builder_.rows_left() >= step_rows; ++step) add_step(steps[step % distinct_steps]);
        while (builder_.rows_left() > 0) state_[0] = add_product(just(state_[0]), just(state_[1]));
        const Scalar output = builder_.value(state_[0]);
        return builder_.finish(just(state_[0]), output);
    }

private:
    static constexpr unsigned width = 3;

    static std::vector<Term> just(Wire wire) { return {{wire, Scalar{1}}}; }

    Scalar random_scalar() {
        Scalar value;
        do {
            for (Limb& limb : value.limb) limb = builder_.random();
        } while (!(value < Fr::modulus()));
        return value;
    }

    [[nodiscard]] Fr value_of(const std::vector<Term>& terms) const {
        Fr sum = Fr::zero();
        for (const Term& term : terms) sum += Fr::from_int(term.coefficient) * Fr::from_int(builder_.value(term.wire));
        return sum;
    }

    Wire add_product(const std::vector<Term>& a, const std::vector<Term>& b) {
        const Wire out = builder_.add_wire((value_of(a) * value_of(b)).to_int());
        builder_.add_row({a, b, just(out)});
        return out;
    }

    void add_step(const std::array<Scalar, width + 1>& coefficients) {
        std::vector<Term> mix{{CircuitBuilder::constant_wire, coefficients[width]}};
        for (unsigned i = 0; i < width; ++i) mix.push_back({state_[i], coefficients[i]});
        const Wire square = add_product(mix, mix);
        const Wire fourth = add_product(just(square), just(square));
        state_ = {add_product(just(fourth), mix), state_[0], state_[1]};
    }

    CircuitBuilder builder_;
    std::array<Wire, width> state_{};
};

}  // namespace

std::vector<Scalar> generate_dense_circuit(const CircuitSpec& spec, const ConstraintSink& sink) {
    return with_curve(spec.curve,
                      [&]<class Curve>(Curve) { return DenseCircuit<typename Curve::Fr>(spec, sink).generate(); });
}

}  // namespace millrace
