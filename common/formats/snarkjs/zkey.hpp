#pragma once

#include <cstdint>
#include <span>

#include "common/formats/key_header.hpp"
#include "common/formats/proving_key.hpp"

namespace millrace {

enum class ZkeySection : std::uint32_t { protocol = 1, header, ic, matrices, a, b1, b2, l, h, contributions };

/// An entry of a .zkey's matrix section, as it is stored.
struct ZkeyEntry {
    std::uint32_t matrix;  ///< 0 for A, 1 for B.
    std::uint32_t row;
    std::uint32_t wire;
    std::byte coefficient[sizeof(Scalar)];  ///< Times R squared.
};

KeyHeader read_zkey_header(const MappedFile& file);

/// The key borrows `file`, which must stay where it is. `Curve` must be the header's.
template <class Curve>
ProvingKey<Curve> read_proving_key(const MappedFile& file);

/// The matrix entries in the file's order, unchecked.
UnalignedSpan<ZkeyEntry> read_key_entries(const MappedFile& file);

}  // namespace millrace
