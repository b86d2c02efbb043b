#pragma once

#include <bitset>
#include <memory>

#include "client/library/scalar_reader.hpp"
#include "common/segment/partition_writer.hpp"

namespace millrace::library {

/// Takes a partition's values from a caller who may get anything wrong, which is then a `Fault::input`. Thread-safe.
class PartitionFiller {
public:
    PartitionFiller(WritableSegments segments, const SegmentTag& tag, const PartitionShape& shape,
                    const ScalarReader& reader);

    [[nodiscard]] const ScalarReader& reader() const { return reader_; }

    void write(VectorId vector, std::uint64_t first, const std::byte* values, std::uint64_t count);
    /// Asking again for a block gives the same memory. Its values are checked and converted by `finish`.
    std::span<Scalar> lend_block(VectorId vector, std::uint64_t block);

    /// No other call may be under way.
    SegmentUsage finish();

private:
    /// A block that no single range covers, in the caller's form until it is whole.
    struct Gathered {
        std::bitset<block_elements> present;
        std::uint32_t count = 0;
        std::byte values[block_elements * sizeof(Scalar)];
    };

    struct Slot {
        enum class State : std::uint8_t { open, claimed, stored, lent };

        State state = State::open;
        std::unique_ptr<Gathered> gathered;
        Scalar* lent = nullptr;
    };

    [[nodiscard]] std::uint64_t size_of(VectorId vector) const;
    Slot& slot_of(VectorId vector, std::uint64_t block) { return slots_[static_cast<std::size_t>(vector)][block]; }

    void write_within(VectorId vector, std::uint64_t block, std::uint32_t offset, const std::byte* values,
                      std::uint32_t count);
    void store(VectorId vector, std::uint64_t block, const std::byte* values);
    void convert(VectorId vector, std::uint64_t block, const std::byte* values, std::span<Scalar> plain) const;
    void check_constant(VectorId vector, std::uint64_t block, const std::byte* values) const;

    PartitionShape shape_;
    ScalarReader reader_;
    PartitionWriter writer_;

    std::mutex mutex_;
    std::array<std::vector<Slot>, vector_count> slots_;
};

}  // namespace millrace::library
