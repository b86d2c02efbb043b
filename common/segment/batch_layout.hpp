#pragma once

#include <array>
#include "common/algebra/bigint.hpp"
#include "common/os/mapped_file.hpp"
#include "common/segment/batch_size.hpp"

/// Everything is little-endian, and takes whole words. A record is a `RecordHeader`, a 32-bit length for each
/// polynomial, and the scalars. Stored jobs hold records, so that layout never changes under the same magic.
namespace millrace::batch_layout {

inline constexpr std::uint64_t word_bytes = 32;

/// "mrbatch1" and "mrbatchs", as little-endian text.
inline constexpr std::uint64_t record_magic = 0x316863746162726d, segment_magic = 0x736863746162726d;

struct RecordHeader {
    std::uint64_t magic, checking, polynomials, scalars;
};

/// "mrbatch2" is a record that asks for more than commitments. It has this after its header.
inline constexpr std::uint64_t request_magic = 0x326863746162726d;
struct RequestHeader {
    std::uint64_t parts;
    std::array<std::uint64_t, 3> reserved;
    Scalar point;
};

/// The bytes after this header, up to `used_bytes`, continue the previous segment's records.
struct SegmentHeader {
    std::uint64_t magic, epoch, partition, attempt, index, segment_count, used_bytes, reserved;
};

static_assert(sizeof(RecordHeader) == word_bytes && sizeof(SegmentHeader) % word_bytes == 0);

/// In a file, the record is followed by its XXH3. Nothing else would reveal a scalar that was damaged on disk.
using Checksum = std::uint64_t;

/// The file's record. Throws `fault` if its checksum is wrong.
std::span<const std::byte> checked_record(const MappedFile& file, Fault fault);

constexpr std::uint64_t lengths_bytes(std::uint64_t polynomials) {
    return (polynomials * sizeof(std::uint32_t) + word_bytes - 1) / word_bytes * word_bytes;
}

constexpr std::uint64_t record_bytes(const BatchSize& size) {
    return sizeof(RecordHeader) + lengths_bytes(size.polynomials) + size.scalars * word_bytes;
}

}  // namespace millrace::batch_layout
