#pragma once

#include "common/formats/point_encoding.hpp"

namespace millrace::encoding {

/// Gives the point the larger or the smaller y that its x has, on either curve. False if it has none.
template <class F>
bool recover_y(Affine<F>& point, bool is_larger);

/// Writes `sizeof(F)` bytes: x and the flags. F is `Fp` or `Fp2`.
template <class F>
void compress_point(const Affine<F>& point, std::byte* bytes);

/// Returns what is wrong, or null if the point is finite and on the curve. Its subgroup is not checked.
template <class F>
const char* decompress_point(const std::byte* stored, Affine<F>& point);

}  // namespace millrace::encoding
