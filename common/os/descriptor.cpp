#include "common/os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace millrace {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    if (this != &other) {
        reset();
        number_ = other.release();
    }
    return *this;
}

Descriptor Descriptor::duplicate_of(int number) {
    Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!copy) fail_with_errno(Fault::system, "duplicate", "a file descriptor");
    return copy;
}

void Descriptor::reset() {
    if (number_ >= 0) close(release());
}

void fail_with_errno(Fault fault, std::string_view action, std::string_view subject) {
    const int code = errno;
    if (code == ENOMEM) fail(Fault::memory, "cannot {} {}: out of memory", action, subject);
    if (code == EMFILE || code == ENFILE || code == EAGAIN) fault = Fault::shortage;
    fail(fault, "cannot {} {}: {}", action, subject, std::generic_category().message(code));
}

bool write_fully(int descriptor, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes = bytes.subspan(written);
        } else if (errno == EAGAIN) {  // An inherited pipe may be non-blocking.
            pollfd ready{descriptor, POLLOUT, 0};
            poll(&ready, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool write_fully_at(int descriptor, std::span<const std::byte> bytes, std::uint64_t offset) {
    while (!bytes.empty()) {
        const ssize_t written = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written >= 0) {
            bytes = bytes.subspan(written);
            offset += written;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

}  // namespace millrace
