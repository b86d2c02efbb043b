#include "common/segment/partition_view.hpp"

#include <cstring>

#include "common/segment/unpack.hpp"

namespace millrace {

void unpack_block(const PartitionView& partition, const Block& block, const Scalar& modulus, std::span<Scalar> values) {
    MILLRACE_CHECK(values.size() >= block.count);
    const auto* scalars = reinterpret_cast<const Scalar*>(partition.segments[block.segment].data() + block.offset);
    if (block.packed) {
        const auto* bytes = reinterpret_cast<const std::int8_t*>(scalars + block.wide_count);
        unpack({bytes, block.count}, {scalars, block.wide_count}, modulus, values.data());
    } else {
        std::memcpy(values.data(), scalars, block.count * sizeof(Scalar));
    }
}

}  // namespace millrace
