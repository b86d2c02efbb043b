#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/algebra/bigint.hpp"

namespace millrace {

enum class VectorId : std::uint8_t { witness, a, b, c };
inline constexpr std::size_t vector_count = 4;

/// Vectors are cut into blocks of this many elements; a vector's last block may have fewer.
inline constexpr std::uint32_t block_elements = 4096;

/// In a packed block, the byte of an element that is in the side array. Any other byte v is the value v modulo r.
inline constexpr std::int8_t wide_marker = -128;

/// Where a block's data lies. Every value is a plain `Scalar`, never in Montgomery form.
///   plain:  `count` scalars.
///   packed: `wide_count` scalars (the side array, in element order), then `count` signed bytes.
/// The bounds have been checked, but the data is shared memory that a writer may still change: a reader must hold
/// its count of markers to `wide_count`, and stay safe on scalars past the modulus.
struct Block {
    std::uint64_t offset;   ///< From the segment's start; a multiple of 32.
    std::uint32_t segment;  ///< An index into `PartitionView::segments`.
    std::uint32_t count;
    std::uint32_t wide_count;
    bool packed;
};

struct VectorView {
    std::uint64_t size = 0;
    /// Block i starts at element i * block_elements.
    std::vector<Block> blocks;
};

/// At most this many of the vector's elements are not a packed byte.
inline std::uint64_t count_wide(const VectorView& vector) {
    std::uint64_t wide = 0;
    for (const Block& block : vector.blocks) wide += block.packed ? block.wide_count : block.count;
    return wide;
}

/// A partition's vectors as they lie in segments, indexed in the reader's own memory.
/// a and b have one size, at most the domain's; the rows past it are zero.
struct PartitionView {
    /// The used part of each segment.
    std::vector<std::span<const std::byte>> segments;
    std::array<VectorView, vector_count> vectors;
    /// If set, c is absent and equals a times b, element by element. Otherwise it has their size.
    bool c_is_derived = true;
    /// False for made-up values, from which nothing should be learnt about the circuit's witnesses.
    bool is_typical = true;

    const VectorView& operator[](VectorId id) const { return vectors[static_cast<std::size_t>(id)]; }
};

/// Writes a block's `count` values, given the scalar field's modulus.
void unpack_block(const PartitionView& partition, const Block& block, const Scalar& modulus, std::span<Scalar> values);

/// A vector's values from `first` up to `end`, which is within it.
std::vector<Scalar> unpack_values(const PartitionView& partition, VectorId vector, std::uint64_t first,
                                  std::uint64_t end, const Scalar& modulus);

}  // namespace millrace
