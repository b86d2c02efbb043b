#pragma once

#include <bit>
#include <vector>

#include "common/algebra/curve_id.hpp"
#include "common/algebra/field.hpp"

namespace millrace {

/// The n = 2^log_size points root^i on which a circuit's rows lie, and the coset shift * root^i on which the
/// quotient is taken. Both belong to the key's format, not to the curve.
template <class Fr>
struct Domain {
    unsigned log_size;
    Fr root;
    Fr shift;

    [[nodiscard]] constexpr std::uint64_t size() const { return std::uint64_t{1} << log_size; }
};

/// The low `bits` bits of `index`, in the opposite order.
constexpr std::uint64_t reversed_bits(std::uint64_t index, unsigned bits) {
    std::uint64_t reversed = 0;
    for (unsigned bit = 0; bit < bits; ++bit) reversed = reversed << 1 | (index >> bit & 1);
    return reversed;
}

/// multiples[i] = first + step * reverse(i), reversing as many bits as index the table.
template <class Fr>
void fill_reversed_multiples(std::vector<Fr>& multiples, const Fr& first, const Fr& step) {
    Fr value = first;
    for (std::size_t i = 0; i < multiples.size(); ++i, value += step)
        multiples[reversed_bits(i, std::countr_zero(multiples.size()))] = value;
}

/// A .zkey's domain: powers of 5 on both curves. The shift is the root of order 2n, or 25 where the field has none.
template <class Curve>
Domain<typename Curve::Fr> zkey_domain(unsigned log_size) {
    using Fr = typename Curve::Fr;
    MILLRACE_CHECK(log_size <= Curve::two_adicity);
    const Fr five = Fr::from_u64(5);
    // r is odd, so r >> k is (r - 1) / 2^k for k from 1 up to the two-adicity.
    if (log_size == Curve::two_adicity) return {log_size, power(five, Fr::modulus() >> log_size), five.square()};
    const Fr shift = power(five, Fr::modulus() >> (log_size + 1));
    return {log_size, shift.square(), shift};
}

/// bellperson's and gnark's domain: powers of the least generator of the field's group, shifted by that generator.
template <class Curve>
Domain<typename Curve::Fr> params_domain(unsigned log_size) {
    using Fr = typename Curve::Fr;
    MILLRACE_CHECK(log_size <= Curve::two_adicity);
    const Fr generator = Fr::from_u64(Curve::id == CurveId::bn254 ? 5 : 7);
    return {log_size, power(generator, (Fr::modulus() - typename Fr::Int{1}) >> log_size), generator};
}

}  // namespace millrace
