#include "common/os/random_bytes.hpp"

#include <sys/random.h>

#include <cerrno>

#include "common/os/descriptor.hpp"

namespace millrace {

void fill_random(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::getrandom(bytes.data(), bytes.size(), 0);
        if (count < 0 && errno != EINTR) fail_with_errno(Fault::system, "read", "the kernel's random source");
        if (count > 0) bytes = bytes.subspan(count);
    }
}

std::string random_token() {
    return fmt::format("{:016x}{:016x}", random_value<std::uint64_t>(), random_value<std::uint64_t>());
}

}  // namespace millrace
