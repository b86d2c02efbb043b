#include "common/os/descriptor_reserve.hpp"

#include <sys/eventfd.h>

#include "common/os/descriptor.hpp"
#include "common/os/process_setup.hpp"

namespace millrace {

Descriptors descriptors_at(int number) {
    const std::uint64_t eighth = open_file_limit() / 8;
    const auto used = static_cast<std::uint64_t>(number);
    return used >= 7 * eighth ? Descriptors::reserved : used >= 6 * eighth ? Descriptors::scarce : Descriptors::plenty;
}

Descriptors descriptors_now() {
    const Descriptor next(::eventfd(0, EFD_CLOEXEC));
    return next ? descriptors_at(next.get()) : Descriptors::reserved;
}

}  // namespace millrace
