#include "synth_worker/filecoin/plain/bits.hpp"

namespace millrace::filecoin {
namespace {

/// Needs no row of its own: the gate's row keeps it to 0 or 1.
Bit gate_output(PlainSystem& cs, bool value) { return Bit::of(cs.allocate(Element::of(value))); }

Bit bit_or(PlainSystem& cs, const Bit& a, const Bit& b) { return !bit_and(cs, !a, !b); }

}  // namespace

void Bit::add_to(PlainSystem::Sum& sum, const Element& coefficient) const {
    if (is_constant() && !value) return;
    if (is_negated) sum.add(PlainSystem::one().wire, coefficient);
    sum.add(wire, is_negated ? Element{} - coefficient : coefficient);
}

PlainSystem::Sum Bit::sum() const {
    PlainSystem::Sum result;
    add_to(result, Element::of(1));
    return result;
}

Bit allocate_bit(PlainSystem& cs, bool value) {
    const Bit bit = gate_output(cs, value);
    cs.enforce((!bit).sum(), bit.sum(), {});
    return bit;
}

Bit bit_xor(PlainSystem& cs, const Bit& a, const Bit& b) {
    if (a.is_constant()) return a.value ? !b : b;
    if (b.is_constant()) return b.value ? !a : a;
    // The row is on the variables themselves. Where only one is negated, the other comes first.
    if (a.is_negated != b.is_negated) return a.is_negated ? !bit_xor(cs, b, !a) : !bit_xor(cs, a, !b);
    const PlainSystem::Sum x = a.variable().sum(), y = b.variable().sum();
    const Bit result = gate_output(cs, a.value != b.value);
    cs.enforce(x + x, y, x + y - result.sum());
    return result;
}

Bit bit_and(PlainSystem& cs, const Bit& a, const Bit& b) {
    if (a.is_constant()) return a.value ? b : a;
    if (b.is_constant()) return b.value ? a : b;
    if (a.is_negated && !b.is_negated) return bit_and(cs, b, a);
    const Bit result = gate_output(cs, a.value && b.value);
    cs.enforce(a.sum(), b.sum(), result.sum());
    return result;
}

Bit bit_choose(PlainSystem& cs, const Bit& a, const Bit& b, const Bit& c) {
    if (a.is_constant() && !a.value) return c;
    if (b.is_constant() && !b.value) return bit_and(cs, !a, c);
    if (c.is_constant()) return c.value ? bit_or(cs, !a, b) : bit_and(cs, a, b);
    if (b.is_constant()) return bit_or(cs, a, c);
    const Bit result = gate_output(cs, a.value ? b.value : c.value);
    cs.enforce(b.sum() - c.sum(), a.sum(), result.sum() - c.sum());
    return result;
}

Bit bit_majority(PlainSystem& cs, const Bit& a, const Bit& b, const Bit& c) {
    if (a.is_constant()) return a.value ? bit_or(cs, b, c) : bit_and(cs, b, c);
    if (b.is_constant()) return b.value ? bit_or(cs, a, c) : bit_and(cs, a, c);
    if (c.is_constant()) return c.value ? bit_or(cs, a, b) : bit_and(cs, a, b);
    // The result's variable comes before that of b and c, but its row comes after.
    const Bit result = gate_output(cs, a.value + b.value + c.value >= 2);
    const PlainSystem::Sum both = bit_and(cs, b, c).sum();
    cs.enforce(both + both - b.sum() - c.sum(), a.sum(), both - result.sum());
    return result;
}

}  // namespace millrace::filecoin
