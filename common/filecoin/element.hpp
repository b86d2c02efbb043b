#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "common/algebra/curves.hpp"

namespace millrace::filecoin {

using Fr = Bls12381::Fr;
using Bytes32 = std::array<std::uint8_t, 32>;

/// An element of BLS12-381's scalar field as a plain integer, which is how payloads and segments hold it. The circuits
/// mostly copy and add, so they too work on this form. Arithmetic needs values below the modulus.
struct Element {
    Scalar plain;

    static constexpr Element of(std::uint64_t value) { return {Scalar{value}}; }
    static Element of(const Fr& value) { return {value.to_int()}; }
    static Element from_bytes(const Bytes32& little_endian) { return std::bit_cast<Element>(little_endian); }

    /// `exponent` is below 255.
    static constexpr Element power_of_two(unsigned exponent) {
        Element result{};
        result.plain.limb[exponent / 64] = Limb{1} << exponent % 64;
        return result;
    }

    /// A hash cut to 254 bits, as Filecoin makes one fit the field.
    static Element from_digest(Bytes32 digest) {
        digest.back() &= 0x3f;
        return from_bytes(digest);
    }

    [[nodiscard]] Bytes32 bytes() const { return std::bit_cast<Bytes32>(plain); }
    [[nodiscard]] Fr in_field() const { return Fr::from_int(plain); }
    [[nodiscard]] bool is_reduced() const { return plain < Fr::modulus(); }

    friend bool operator==(const Element&, const Element&) = default;

    // Sums are the same in both forms, and a Montgomery form times a plain value is plain.
    friend Element operator+(const Element& a, const Element& b) { return {(Fr{a.plain} + Fr{b.plain}).montgomery}; }
    friend Element operator-(const Element& a, const Element& b) { return {(Fr{a.plain} - Fr{b.plain}).montgomery}; }
    friend Element operator*(const Fr& a, const Element& b) { return {(a * Fr{b.plain}).montgomery}; }
    friend Element operator*(const Element& a, const Element& b) { return a.in_field() * b; }
};

}  // namespace millrace::filecoin
