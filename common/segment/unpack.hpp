#pragma once

#include <span>

#include "common/segment/block_builder.hpp"

namespace millrace {

/// Writes the value of each byte, taking markers from `wide` in order. Markers past its end give zero.
inline void unpack(std::span<const std::int8_t> bytes, std::span<const Scalar> wide, const Scalar& modulus,
                   Scalar* values) {
    std::size_t next_wide = 0;
    for (const std::int8_t byte : bytes) {
        if (byte != wide_marker) {
            *values++ = BlockBuilder::scalar_of(byte, modulus);
        } else {
            *values++ = next_wide < wide.size() ? wide[next_wide++] : Scalar{};
        }
    }
}

}  // namespace millrace
