#include "synth_worker/filecoin/plain/description.hpp"

#include "common/formats/bellman/densities.hpp"
#include "synth_worker/filecoin/circuits/circuit.hpp"
#include "synth_worker/filecoin/plain/words.hpp"

namespace millrace::filecoin {
namespace {

/// The bitmap of a circuit's inputs or private variables, from that of its prologue and first step.
std::vector<std::uint64_t> repeated(std::span<const std::uint8_t> marks, std::size_t in_prologue, unsigned steps) {
    const std::span<const std::uint8_t> step = marks.subspan(in_prologue);
    std::vector<std::uint64_t> words(bitmap_words(in_prologue + steps * step.size()));
    std::size_t bit = 0;
    for (unsigned part = 0; part <= steps; ++part) {
        for (const std::uint64_t mark : part == 0 ? marks.first(in_prologue) : step) {
            words[bit / 64] |= mark << bit % 64;
            ++bit;
        }
    }
    return words;
}

}  // namespace

void describe(const Partition& partition, const PlainSystem::Sinks& sinks) {
    const std::vector<Element> inputs = public_inputs(partition);
    if (sinks.on_value) {
        sinks.on_value(Element::of(1));
        for (const Element& input : inputs) sinks.on_value(input);
    }
    PlainSystem cs(inputs, sinks);
    const Circuit circuit(cs, partition);
    for (unsigned step = 0; step < partition.type.shape.steps(); ++step) circuit.step(cs, step);
}

/// Later steps mark no more of the prologue's wires than the first does. Only SnapDeals' steps differ in which they
/// use, and those are bits, whose own rows have put them in both matrices.
Descriptor densities_of(const Shape& shape) {
    std::vector<std::uint8_t> in_a(shape.inputs()), in_b(in_a);
    const auto on_value = [&](const Element&) {
        in_a.push_back(0);
        in_b.push_back(0);
    };
    const auto on_row = [&](const Constraint& row) {
        for (const Term& term : row.a) in_a[term.wire] = 1;
        for (const Term& term : row.b) in_b[term.wire] = 1;
    };
    const Partition blank = Partition::blank(shape);
    const std::vector<Element> inputs(shape.inputs() - 1);
    PlainSystem cs(inputs, {on_value, on_row});
    const Circuit circuit(cs, blank);
    const std::size_t first_inputs = 1 + cs.used_inputs(), first_aux = cs.wires() - shape.inputs();
    circuit.step(cs, 0);

    const auto aux_of = [&](const std::vector<std::uint8_t>& marks) {
        return repeated(std::span(marks).subspan(shape.inputs()), first_aux, shape.steps());
    };
    const std::uint64_t aux = first_aux + shape.steps() * (cs.wires() - shape.inputs() - first_aux);
    return write_densities(shape.inputs(), aux, aux_of(in_a),
                           repeated(std::span(in_b).first(1 + cs.used_inputs()), first_inputs, shape.steps()),
                           aux_of(in_b));
}

}  // namespace millrace::filecoin
