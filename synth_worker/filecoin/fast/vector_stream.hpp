#pragma once

#include <cstring>
#include <memory>

#include "common/filecoin/element.hpp"
#include "synth_worker/filecoin/fast/block_joiner.hpp"

namespace millrace::filecoin {

/// One thread's run of a vector, packed as it is appended. Appending checks no bounds: after `make_room`, there is room
/// for one block of SHA-256 or one Poseidon hash.
class VectorStream {
public:
    static constexpr std::size_t room_elements = 28 * 1024, room_wide_values = 1024;

    /// Without a joiner, the stream counts elements but writes nothing.
    VectorStream(BlockJoiner* joiner, VectorId vector, std::uint64_t first);

    void make_room() {
        if (position() >= next_block_) pass_on(false);
    }
    /// Passes on all that is left.
    void finish() { pass_on(true); }

    /// Where the next element's byte goes. A caller may write up to 64 bytes more than it then `advance`s by.
    [[nodiscard]] std::int8_t* cursor() const { return next_byte_; }
    void advance(std::size_t count) { next_byte_ += count; }

    void add_byte(std::int8_t value) { *next_byte_++ = value; }

    /// Always takes 33 bytes, however small the value is.
    void add_wide(const Element& value) {
        add_byte(wide_marker);
        *next_wide_++ = value.plain;
    }

    void add(const Element& value) {
        const auto& limbs = value.plain.limb;
        if ((limbs[0] >> 7 | limbs[1] | limbs[2] | limbs[3]) != 0) return add_wide(value);
        add_byte(static_cast<std::int8_t>(limbs[0]));
        ++narrowed_;
    }

    /// The index of the next element.
    [[nodiscard]] std::uint64_t position() const { return first_ + (next_byte_ - buffers_->bytes); }
    /// The most wide values that any witness could have given so far. It depends only on the circuit.
    [[nodiscard]] std::uint64_t most_wide_values() const {
        return passed_wide_ + (next_wide_ - buffers_->wide) + narrowed_;
    }

private:
    struct Buffers {
        std::int8_t bytes[block_elements + room_elements];
        Scalar wide[block_elements + room_wide_values];
    };

    void pass_on(bool even_unfinished);

    BlockJoiner* joiner_;
    VectorId vector_;
    /// The index of the buffers' first element, and of the next block's.
    std::uint64_t first_, next_block_;
    std::unique_ptr<Buffers> buffers_;
    std::int8_t* next_byte_;
    Scalar* next_wide_;
    std::uint64_t passed_wide_ = 0, narrowed_ = 0;
};

}  // namespace millrace::filecoin
