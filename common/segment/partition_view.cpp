#include "common/segment/partition_view.hpp"

#include "common/segment/unpack.hpp"

namespace millrace {

void unpack_block(const PartitionView& partition, const Block& block, const Scalar& modulus, std::span<Scalar> values) {
    MILLRACE_CHECK(values.size() >= block.count);
    BlockCursor(partition, block).unpack(block.count, modulus, values.data());
}

std::vector<Scalar> unpack_values(const PartitionView& partition, VectorId vector, std::uint64_t first,
                                  std::uint64_t end, const Scalar& modulus) {
    const std::uint64_t skipped = first % block_elements;
    std::vector<Scalar> values;
    for (std::uint64_t index = first / block_elements; index * block_elements < end; ++index) {
        const Block& block = partition[vector].blocks.at(index);
        values.resize(values.size() + block.count);
        unpack_block(partition, block, modulus, std::span(values).last(block.count));
    }
    values.resize(skipped + end - first);
    values.erase(values.begin(), values.begin() + skipped);
    return values;
}

}  // namespace millrace
