#include "coordinator/store/digest.hpp"

#include <fmt/format.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>

#include "common/base/units.hpp"

namespace millrace::store {
namespace {

std::string hash(std::span<const std::byte> bytes, const MappedFile* file) {
    sha256_ctx context;
    sha256_init(&context);
    while (!bytes.empty()) {
        const auto part = bytes.first(std::min<std::size_t>(bytes.size(), 16 * mebibyte));
        sha256_update(&context, part.size(), reinterpret_cast<const std::uint8_t*>(part.data()));
        if (file != nullptr) file->drop_pages(part);
        bytes = bytes.subspan(part.size());
    }
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&context, digest.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string sha256(std::span<const std::byte> bytes) { return hash(bytes, nullptr); }

std::string sha256(const MappedFile& file) {
    std::string digest = hash(file.bytes(), &file);
    file.check_unchanged();
    return digest;
}

}  // namespace millrace::store
