#include "common/os/file_origin.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "common/os/mapped_file.hpp"

namespace millrace {

FileOrigin FileOrigin::of(const Descriptor& file, const std::string& given_path) {
    struct stat status {};
    if (::fstat(file.get(), &status) != 0 || status.st_nlink == 0) return {};
    std::error_code ignored;
    const FileStamp stamp = FileStamp::of(file);
    const Descriptor found(::open(given_path.c_str(), O_PATH | O_CLOEXEC));
    if (found && given_path.starts_with('/') && FileStamp::of(found) == stamp)
        return {given_path, stamp.size_bytes, stamp.modified_ns};
    return {std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), ignored), stamp.size_bytes,
            stamp.modified_ns};
}

bool FileOrigin::has_changed() const {
    const Descriptor file(::open(path.c_str(), O_PATH | O_CLOEXEC));
    if (!file) return false;
    const FileStamp stamp = FileStamp::of(file);
    return stamp.size_bytes != size_bytes || stamp.modified_ns != modified_ns;
}

}  // namespace millrace
