#include "common/os/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace millrace {

std::uint64_t checksum_of(std::span<const std::byte> bytes, std::uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_of(const MappedFile& file) {
    constexpr std::size_t part_bytes = 8 << 20;
    std::uint64_t checksum = 0;
    for (std::span rest = file.bytes(); !rest.empty();) {
        const std::span part = rest.first(std::min(rest.size(), part_bytes));
        checksum = checksum_of(part, checksum);
        rest = rest.subspan(part.size());
        if (!rest.empty()) file.drop_pages(part);
    }
    return checksum;
}

}  // namespace millrace
