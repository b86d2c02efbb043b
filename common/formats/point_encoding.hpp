#pragma once

#include <cstddef>
#include <cstring>
#include <optional>

#include "common/algebra/curves.hpp"

/// Points of BLS12-381 as bellperson stores them. A coordinate is big-endian and plain, with c1 before c0, and the
/// first byte's top three bits are flags. The functions also serve BN254, and scalars.
namespace millrace::encoding {

using Fp = Bls12381::Fp;
using Fp2 = Bls12381::Fp2;

inline constexpr std::byte compressed_flag{0x80}, infinity_flag{0x40}, larger_y_flag{0x20};

/// The curve whose G1 or G2 has coordinates in F.
template <class F>
using CurveOver = std::conditional_t<std::is_same_v<PrimeFieldOf<F>, Fp>, Bls12381, Bn254>;

template <class F>
constexpr F curve_constant() {
    if constexpr (std::is_same_v<F, PrimeFieldOf<F>>) {
        return CurveOver<F>::b1;
    } else {
        return CurveOver<F>::b2;
    }
}

/// False if the coordinate is not below the modulus, which includes any with a flag bit set.
template <class Prime>
bool read_coordinate(const std::byte* bytes, Field<Prime>& value) {
    typename Field<Prime>::Int plain;
    for (std::size_t i = 0; i < std::size(plain.limb); ++i) {
        Limb word = 0;
        std::memcpy(&word, bytes + sizeof(value) - (i + 1) * sizeof(Limb), sizeof(word));
        plain.limb[i] = __builtin_bswap64(word);
    }
    if (!(plain < Field<Prime>::modulus())) return false;
    value = Field<Prime>::from_int(plain);
    return true;
}

template <class Base>
bool read_coordinate(const std::byte* bytes, QuadraticField<Base>& value) {
    return read_coordinate(bytes, value.c1) && read_coordinate(bytes + sizeof(Base), value.c0);
}

template <class Prime>
void write_coordinate(const Field<Prime>& value, std::byte* bytes) {
    const auto plain = value.to_int();
    for (std::size_t i = 0; i < std::size(plain.limb); ++i) {
        const Limb word = __builtin_bswap64(plain.limb[i]);
        std::memcpy(bytes + sizeof(value) - (i + 1) * sizeof(Limb), &word, sizeof(word));
    }
}

template <class Base>
void write_coordinate(const QuadraticField<Base>& value, std::byte* bytes) {
    write_coordinate(value.c1, bytes);
    write_coordinate(value.c0, bytes + sizeof(Base));
}

/// An uncompressed point, which takes as many bytes as it does in memory. Nothing unless it is finite and on the curve;
/// its subgroup is not checked.
template <class F>
std::optional<Affine<F>> read_uncompressed(const std::byte* bytes) {
    static constexpr F b = curve_constant<F>();
    Affine<F> point;
    if (!read_coordinate(bytes, point.x) || !read_coordinate(bytes + sizeof(F), point.y)) return std::nullopt;
    if (point.y.square() != point.x.square() * point.x + b) return std::nullopt;
    return point;
}

}  // namespace millrace::encoding
