#include "common/formats/point_compression.hpp"

#include <iterator>
#include <utility>

namespace millrace::encoding {
namespace {

template <class Prime>
bool exceeds_its_negative(const Field<Prime>& y) {
    return (-y).to_int() < y.to_int();
}
template <class Base>
bool exceeds_its_negative(const QuadraticField<Base>& y) {
    return exceeds_its_negative(y.c1.is_zero() ? y.c0 : y.c1);
}

/// A root of the value if it has one, and otherwise of its negative, as p = 3 (mod 4).
template <class Prime>
Field<Prime> root_candidate(const Field<Prime>& value) {
    using F = Field<Prime>;
    constexpr auto exponent = (F::modulus() + typename F::Int{1}) >> 2;
    constexpr unsigned window_bits = 4;
    F powers[1 << window_bits] = {F::one()};
    for (std::size_t i = 1; i < std::size(powers); ++i) powers[i] = powers[i - 1] * value;

    unsigned window = (exponent.bit_length() - 1) / window_bits;
    F root = powers[exponent.bits(window * window_bits, window_bits)];
    while (window-- > 0) {
        for (unsigned i = 0; i < window_bits; ++i) root = root.square();
        root *= powers[exponent.bits(window * window_bits, window_bits)];
    }
    return root;
}

/// If (x + y u)^2 = a + b u, then x^2 and -y^2 are the two values of (a +- sqrt(a^2 + b^2)) / 2, and 2 x y = b.
template <class Base>
QuadraticField<Base> root_candidate(const QuadraticField<Base>& value) {
    static const Base half = Base::from_u64(2).inverse();
    const Base either = value.c1.is_zero() ? value.c0 : (value.c0 + root_candidate(value.norm())) * half;
    const Base first = root_candidate(either), second = value.c1 * half * first.inverse();
    return first.square() == either ? QuadraticField<Base>{first, second} : QuadraticField<Base>{second, first};
}

}  // namespace

template <class F>
bool recover_y(Affine<F>& point, bool is_larger) {
    const F y_squared = point.x.square() * point.x + curve_constant<F>();
    point.y = root_candidate(y_squared);
    if (exceeds_its_negative(point.y) != is_larger) point.y = -point.y;
    return point.y.square() == y_squared;
}

template <class F>
void compress_point(const Affine<F>& point, std::byte* bytes) {
    write_coordinate(point.x, bytes);
    bytes[0] |= compressed_flag;
    if (point.is_infinity()) bytes[0] |= infinity_flag;
    if (exceeds_its_negative(point.y)) bytes[0] |= larger_y_flag;
}

template <class F>
const char* decompress_point(const std::byte* stored, Affine<F>& point) {
    std::byte bytes[sizeof(F)];
    std::memcpy(bytes, stored, sizeof(bytes));
    const auto take_flag = [&](std::byte flag) { return (std::exchange(bytes[0], bytes[0] & ~flag) & flag) == flag; };
    if (!take_flag(compressed_flag)) return "is not marked as compressed";
    if (take_flag(infinity_flag)) return "is marked as the point at infinity";
    const bool larger_y = take_flag(larger_y_flag);
    if (!read_coordinate(bytes, point.x)) return "has a coordinate past the modulus";
    return recover_y(point, larger_y) ? nullptr : "is off the curve";
}

template bool recover_y(G1Affine<Bn254>&, bool);
template bool recover_y(G2Affine<Bn254>&, bool);
template bool recover_y(G1Affine<Bls12381>&, bool);
template bool recover_y(G2Affine<Bls12381>&, bool);
template void compress_point(const Affine<Fp>&, std::byte*);
template void compress_point(const Affine<Fp2>&, std::byte*);
template const char* decompress_point(const std::byte*, Affine<Fp>&);
template const char* decompress_point(const std::byte*, Affine<Fp2>&);

}  // namespace millrace::encoding
