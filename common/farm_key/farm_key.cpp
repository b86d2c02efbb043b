#include "common/farm_key/farm_key.hpp"

#include <fcntl.h>
#include <sodium/utils.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "common/base/printable.hpp"
#include "common/formats/text_encoding.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {
namespace {

constexpr off_t max_key_file_bytes = 4096;

std::optional<FarmKey> decode_farm_key(std::span<const std::byte> bytes) {
    FarmKey key{};
    // 32 bytes of ASCII are a password, or half a key in hexadecimal, and not a raw key.
    const auto is_ascii = [](std::byte byte) { return byte < std::byte{0x80}; };
    if (bytes.size() == key.size() && !std::all_of(bytes.begin(), bytes.end(), is_ascii)) {
        std::memcpy(key.data(), bytes.data(), key.size());
        return key;
    }
    constexpr const char* blanks = " \t\r\n";
    const std::string text = to_utf8(bytes);
    std::size_t size = 0;
    const bool is_decoded =
        sodium_hex2bin(key.data(), key.size(), text.data(), text.size(), blanks, &size, nullptr) == 0 ||
        sodium_base642bin(key.data(), key.size(), text.data(), text.size(), blanks, &size, nullptr,
                          sodium_base64_VARIANT_ORIGINAL) == 0;
    return is_decoded && size == key.size() ? std::optional(key) : std::nullopt;
}

}  // namespace

std::optional<FarmKey> read_farm_key(const std::string& path) {
    if (path.empty()) return std::nullopt;
    const std::string name = printable(path) + " (farm_key_file)";
    Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) fail_with_errno(Fault::input, "open", name);
    if (!S_ISREG(status.st_mode)) fail(Fault::input, "{} is not a regular file", name);
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        fail(Fault::input, "other users have access to {}. Give it to the cluster's user, and run `chmod 600` on it",
             name);
    }
    if (status.st_size > 0 && status.st_size <= max_key_file_bytes) {
        if (const auto key = decode_farm_key(MappedFile(std::move(file), name).bytes())) return key;
    }
    fail(Fault::input,
         "{} must hold 64 hexadecimal digits and nothing else. Copy it from another host of the farm, or make a new "
         "farm's with `openssl rand -hex 32`",
         name);
}

}  // namespace millrace
