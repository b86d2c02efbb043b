// Poseidon's rows. An S-box has a variable for its input, its square, its fourth power and its output; but in the first
// round the input is a variable plus a constant, and is used as it is.
#include "synth_worker/filecoin/plain/system.hpp"

namespace millrace::filecoin {
namespace {

/// A linear combination with its value.
struct Evaluated {
    PlainSystem::Sum sum;
    Element value;
};

Evaluated evaluate(const AffineForm& form, const std::vector<PlainSystem::Num>& known) {
    Evaluated result{.value = Element::of(form.constant)};
    result.sum.add(PlainSystem::one().wire, result.value);
    for (const auto& [index, weight] : form.terms) {
        result.sum.add(known[index].wire, Element::of(weight));
        result.value = result.value + weight * known[index].value;
    }
    return result;
}

}  // namespace

PlainSystem::Num PlainSystem::poseidon(Poseidon hash, std::span<const Num> preimage) {
    const PoseidonDefinition& definition = definition_of(hash);
    MILLRACE_CHECK(preimage.size() == definition.arity);
    const auto allocate_equal = [this](const Evaluated& form) {
        const Num num = allocate(form.value);
        enforce(form.sum, one(), num);
        return num;
    };

    std::vector<Num> known(preimage.begin(), preimage.end());
    for (const auto& [form, key] : definition.sboxes) {
        Evaluated x = evaluate(form, known);
        if (known.size() >= 2 * definition.arity) x.sum = allocate_equal(x);
        const Num square = allocate(x.value * x.value);
        enforce(x.sum, x.sum, square);
        const Num fourth_power = allocate(square.value * square.value);
        enforce(square, square, fourth_power);
        const Num output = allocate(x.value * fourth_power.value + Element::of(key));
        enforce(x.sum, fourth_power, Sum(output) - Element::of(key) * Sum(one()));
        known.push_back(output);
    }
    return allocate_equal(evaluate(definition.digest, known));
}

}  // namespace millrace::filecoin
