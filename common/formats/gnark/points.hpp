#pragma once

#include <string>

#include "common/algebra/curves.hpp"

namespace millrace::gnark {

enum class PointForm : std::uint8_t {
    compressed,
    raw,
    /// A dump's: Montgomery form and little-endian, as in our own memory.
    memory,
};

template <class F>
constexpr std::size_t stored_bytes(PointForm form) {
    return form == PointForm::compressed ? sizeof(F) : 2 * sizeof(F);
}

/// What a finite point's first byte says, on both curves.
inline PointForm form_of(std::byte first) {
    return (first & std::byte{0x80}) != std::byte{0} ? PointForm::compressed : PointForm::raw;
}

/// Returns what is wrong, or null if the point is on the curve or at infinity. Its subgroup is not checked.
template <class F>
const char* read_point(const std::byte* stored, PointForm form, Affine<F>& point);

template <class F>
void append_raw(std::string& bytes, const Affine<F>& point);

}  // namespace millrace::gnark
