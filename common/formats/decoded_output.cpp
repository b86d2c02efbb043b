#include "common/formats/decoded_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/units.hpp"

namespace millrace {

DecodedOutput::DecodedOutput(const MappedFile& key, const Descriptor* out, std::uint64_t size_bytes,
                             std::uint64_t point_bytes, const DecodeProgress& progress)
    : key_(key), out_(out), size_bytes_(size_bytes), point_bytes_(point_bytes), progress_(progress) {
    if (out == nullptr) return;
    const auto size = static_cast<off_t>(size_bytes);
    if (fallocate(out->get(), 0, 0, size) != 0 && errno != EOPNOTSUPP && errno != EINTR) fail_to_write();
    if (ftruncate(out->get(), size) != 0) fail_to_write();
}

void DecodedOutput::fail_to_write() const {
    const int cause = errno;
    const std::string subject =
        fmt::format("the decoded form of {}, which takes {}", key_.name(), format_bytes(size_bytes_));
    const bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    errno = cause;
    fail_with_errno(is_full ? Fault::memory : Fault::system, "write", subject);
}

void DecodedOutput::advance(std::uint64_t bytes) {
    if (!progress_) return;
    const auto percent = static_cast<unsigned>(100 * (done_bytes_ += bytes) / point_bytes_);
    if (percent <= reported_percent_) return;
    const std::lock_guard lock(mutex_);
    if (percent > reported_percent_) progress_(reported_percent_ = percent);
}

}  // namespace millrace
