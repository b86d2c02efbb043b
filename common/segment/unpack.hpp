#pragma once

#include <algorithm>
#include <span>

#include "common/segment/block_builder.hpp"
#include "common/segment/partition_view.hpp"

namespace millrace {

/// Reads a block's bytes, and its wide values in order. A plain block reads as a packed one whose values are all wide.
class BlockCursor {
public:
    BlockCursor(const std::int8_t* bytes, std::span<const Scalar> wide)
        : wide_(wide.data()), wide_end_(wide_ + wide.size()), bytes_(bytes) {}

    BlockCursor(const PartitionView& partition, const Block& block)
        : wide_(reinterpret_cast<const Scalar*>(partition.segments[block.segment].data() + block.offset)),
          wide_end_(wide_ + (block.packed ? block.wide_count : block.count)),
          bytes_(block.packed ? reinterpret_cast<const std::int8_t*>(wide_end_) : nullptr) {}

    [[nodiscard]] std::int8_t byte(std::size_t index) const { return bytes_ != nullptr ? bytes_[index] : wide_marker; }
    /// Returns zero once the wide values have run out.
    const Scalar& next_wide() { return wide_ != wide_end_ ? *wide_++ : zero; }

    void unpack(std::size_t count, const Scalar& modulus, Scalar* values) {
        if (bytes_ == nullptr) {
            std::copy(wide_, wide_end_, values);
            return;
        }
        for (const std::int8_t byte : std::span(bytes_, count)) {
            if (byte != wide_marker) {
                *values++ = BlockBuilder::scalar_of(byte, modulus);
            } else {
                *values++ = next_wide();
            }
        }
    }

private:
    static constexpr Scalar zero{};

    const Scalar *wide_, *wide_end_;
    const std::int8_t* bytes_;
};

/// Writes the value of each byte, taking markers from `wide` in order. Markers past its end give zero.
inline void unpack(std::span<const std::int8_t> bytes, std::span<const Scalar> wide, const Scalar& modulus,
                   Scalar* values) {
    if (!bytes.empty()) BlockCursor(bytes.data(), wide).unpack(bytes.size(), modulus, values);
}

}  // namespace millrace
