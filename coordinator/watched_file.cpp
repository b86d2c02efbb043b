#include "coordinator/watched_file.hpp"

#include <sys/stat.h>

namespace millrace::coordinator {

WatchedFile::WatchedFile(const MappedFile& file)
    : descriptor_(protocol::share(file.descriptor().duplicate())), name_(file.name()), stamp_(file.stamp()) {
    std::error_code ignored;
    path_ = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor_->get()), ignored);
    if (replaced()) path_.clear();
}

bool WatchedFile::replaced() const {
    struct stat status {};
    return ::stat(path_.c_str(), &status) == 0 && (status.st_dev != stamp_.device || status.st_ino != stamp_.inode);
}

}  // namespace millrace::coordinator
