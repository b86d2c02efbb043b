#pragma once

#include <vector>

#include "synth_worker/filecoin/circuits/system.hpp"

/// Small gadgets on variables. A *bit* here is a variable that some row keeps to 0 or 1.
namespace millrace::filecoin {

template <System S>
using Num = typename S::Num;
template <System S>
using Sum = typename S::Sum;
template <System S>
using Nums = std::vector<Num<S>>;
template <System S>
using NumSpan = std::span<const Num<S>>;

template <System S>
void enforce_equal(S& cs, const Sum<S>& left, const Sum<S>& right) {
    cs.enforce(left, cs.one(), right);
}

/// Allocates a variable that equals the next public input.
template <System S>
Num<S> allocate_public(S& cs, const Element& value) {
    const Num<S> num = cs.allocate(value);
    enforce_equal(cs, cs.input(), num);
    return num;
}

template <System S>
Nums<S> allocate_each(S& cs, std::span<const Element> values) {
    Nums<S> nums;
    nums.reserve(values.size());
    for (const Element& value : values) nums.push_back(cs.allocate(value));
    return nums;
}

/// A variable that equals the sum, whose value is `value`.
template <System S>
Num<S> allocate_sum(S& cs, const Sum<S>& sum, const Element& value) {
    const Num<S> result = cs.allocate(value);
    enforce_equal(cs, sum, result);
    return result;
}

template <System S>
Num<S> add(S& cs, const Num<S>& a, const Num<S>& b) {
    return allocate_sum(cs, Sum<S>(a) + b, a.value + b.value);
}

template <System S>
Num<S> multiply(S& cs, const Num<S>& a, const Num<S>& b) {
    const Num<S> product = cs.allocate(a.value * b.value);
    cs.enforce(a, b, product);
    return product;
}

template <class Bit>
bool is_set(const Bit& bit) {
    return bit.value.plain.bit(0);
}

/// The lowest `count` bits of `value`, lowest first. Nothing ties them to another variable.
template <System S>
Nums<S> allocate_bits(S& cs, const Element& value, unsigned count) {
    Nums<S> bits;
    bits.reserve(count);
    for (unsigned i = 0; i < count; ++i) {
        bits.push_back(cs.allocate(Element::of(value.plain.bits(i, 1))));
        cs.enforce(Sum<S>(cs.one()) - bits.back(), bits.back(), {});
    }
    return bits;
}

/// The number whose bits these are, lowest first.
template <System S>
Sum<S> sum_of_bits(NumSpan<S> bits) {
    Sum<S> sum;
    for (unsigned i = 0; i < bits.size(); ++i) sum = std::move(sum) + Element::power_of_two(i) * Sum<S>(bits[i]);
    return sum;
}

template <System S>
Num<S> pack_bits(S& cs, NumSpan<S> bits) {
    Element value{};
    for (unsigned i = 0; i < bits.size(); ++i) value.plain.limb[i / 64] |= bits[i].value.plain.limb[0] << i % 64;
    return allocate_sum(cs, sum_of_bits<S>(bits), value);
}

/// Makes the number whose bits these are the next public input.
template <System S>
void pack_into_input(S& cs, NumSpan<S> bits) {
    enforce_equal(cs, sum_of_bits<S>(bits), cs.input());
}

/// `count` bits that add up to `num`.
template <System S>
Nums<S> decompose(S& cs, const Num<S>& num, unsigned count) {
    Nums<S> bits = allocate_bits(cs, num.value, count);
    enforce_equal(cs, sum_of_bits<S>(bits), num);
    return bits;
}

/// `bit ? if_set : if_clear`.
template <System S>
Num<S> pick(S& cs, const Num<S>& bit, const Num<S>& if_set, const Num<S>& if_clear) {
    const Num<S> result = cs.allocate(is_set(bit) ? if_set.value : if_clear.value);
    cs.enforce(Sum<S>(if_clear) - if_set, bit, Sum<S>(if_clear) - result);
    return result;
}

/// `from[index]`, where the index has these bits. The highest bit halves the list first.
template <System S>
Num<S> select(S& cs, Nums<S> from, NumSpan<S> bits) {
    for (std::size_t bit = bits.size(); bit-- > 0;) {
        const std::size_t half = std::size_t{1} << bit;
        for (std::size_t i = 0; i < half; ++i) from[i] = pick(cs, bits[bit], from[half + i], from[i]);
    }
    return from[0];
}

}  // namespace millrace::filecoin
