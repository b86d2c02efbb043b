#pragma once

#include <cstddef>
#include <cstring>
#include <optional>

#include "common/algebra/curves.hpp"

/// Points of BLS12-381 as bellperson stores them. A coordinate is big-endian and plain, with c1 before c0, and the
/// first byte's top three bits are flags.
namespace millrace::encoding {

using Fp = Bls12381::Fp;
using Fp2 = Bls12381::Fp2;

inline constexpr std::byte compressed_flag{0x80}, infinity_flag{0x40}, larger_y_flag{0x20};

template <class F>
constexpr F curve_constant() {
    if constexpr (std::is_same_v<F, Fp>) {
        return Bls12381::b1;
    } else {
        return Bls12381::b2;
    }
}

/// False if the coordinate is not below the modulus, which includes any with a flag bit set.
inline bool read_coordinate(const std::byte* bytes, Fp& value) {
    Fp::Int plain;
    for (std::size_t i = 0; i < Fp::Int::limb_count; ++i) {
        Limb word = 0;
        std::memcpy(&word, bytes + sizeof(Fp) - (i + 1) * sizeof(Limb), sizeof(word));
        plain.limb[i] = __builtin_bswap64(word);
    }
    if (!(plain < Fp::modulus())) return false;
    value = Fp::from_int(plain);
    return true;
}

inline bool read_coordinate(const std::byte* bytes, Fp2& value) {
    return read_coordinate(bytes, value.c1) && read_coordinate(bytes + sizeof(Fp), value.c0);
}

inline void write_coordinate(const Fp& value, std::byte* bytes) {
    const Fp::Int plain = value.to_int();
    for (std::size_t i = 0; i < Fp::Int::limb_count; ++i) {
        const Limb word = __builtin_bswap64(plain.limb[i]);
        std::memcpy(bytes + sizeof(Fp) - (i + 1) * sizeof(Limb), &word, sizeof(word));
    }
}

inline void write_coordinate(const Fp2& value, std::byte* bytes) {
    write_coordinate(value.c1, bytes);
    write_coordinate(value.c0, bytes + sizeof(Fp));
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
