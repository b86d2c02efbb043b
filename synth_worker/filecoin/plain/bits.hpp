#pragma once

#include "synth_worker/filecoin/plain/system.hpp"

/// Logic on single bits. Constants fold and negation is free, so only a gate on two or three variables allocates.
namespace millrace::filecoin {

/// A variable, or one minus it. The constants are the wire of the constant one, and its negation.
struct Bit {
    std::uint32_t wire = 0;
    bool is_negated = true;
    /// The bit's value, with the negation applied.
    bool value = false;

    static Bit constant(bool value) { return {0, !value, value}; }
    static Bit of(const PlainSystem::Num& num) { return {num.wire, false, num.value.plain.bit(0)}; }

    [[nodiscard]] bool is_constant() const { return wire == 0; }
    [[nodiscard]] Bit operator!() const { return {wire, !is_negated, !value}; }
    [[nodiscard]] Bit variable() const { return is_negated ? !*this : *this; }

    void add_to(PlainSystem::Sum& sum, const Element& coefficient) const;
    [[nodiscard]] PlainSystem::Sum sum() const;
};

/// A new variable, with the row that keeps it to 0 or 1.
Bit allocate_bit(PlainSystem& cs, bool value);

Bit bit_xor(PlainSystem& cs, const Bit& a, const Bit& b);
Bit bit_and(PlainSystem& cs, const Bit& a, const Bit& b);
/// `a ? b : c`.
Bit bit_choose(PlainSystem& cs, const Bit& a, const Bit& b, const Bit& c);
Bit bit_majority(PlainSystem& cs, const Bit& a, const Bit& b, const Bit& c);

}  // namespace millrace::filecoin
