#include "common/segment/partition_view.hpp"

#include "common/segment/unpack.hpp"

namespace millrace {

void unpack_block(const PartitionView& partition, const Block& block, const Scalar& modulus, std::span<Scalar> values) {
    MILLRACE_CHECK(values.size() >= block.count);
    BlockCursor(partition, block).unpack(block.count, modulus, values.data());
}

}  // namespace millrace
