#include "coordinator/store/kept_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/os/random_bytes.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::store {
namespace {

std::string stamp_suffix(const FileStamp& stamp) { return fmt::format("-{}-{}", stamp.size_bytes, stamp.modified_ns); }

}  // namespace

std::string KeptFiles::keep(const MappedFile& file, const std::string& sha256) const {
    const int folder = folder_.descriptor().get();
    const std::string draft = "new-" + random_token();
    const std::string same_file = fmt::format("/proc/self/fd/{}", file.descriptor().get());
    try {
        if (::linkat(AT_FDCWD, same_file.c_str(), folder, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) {
            if (::fsync(file.descriptor().get()) != 0) fail_with_errno(Fault::system, "store", file.name());
            file.check_unchanged();
        } else {
            folder_.copy(draft, file);
        }
        const Descriptor kept = folder_.open(draft);
        // With the inode, so that twins of one file do not take each other's place.
        const FileStamp stamp = FileStamp::of(kept);
        std::string name = fmt::format("{}-{}{}", sha256, stamp.inode, stamp_suffix(stamp));
        if (::fsync(kept.get()) != 0 || ::renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
            fail_with_errno(Fault::system, "store", file.name());
        }
        folder_.erase(draft);  // Renaming a link over another to the same file leaves both.
        folder_.sync();
        return name;
    } catch (...) {
        folder_.erase(draft);
        throw;
    }
}

Descriptor KeptFiles::open(const std::string& kept_name) const {
    // A link also shares the original's owner and mode.
    if (::faccessat(folder_.descriptor().get(), kept_name.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES) return {};
    Descriptor file = folder_.open(kept_name);
    if (!file || kept_name.ends_with(stamp_suffix(FileStamp::of(file)))) return file;
    // A backup or a move to another disk may have changed only its time.
    const bool same = kept_name.starts_with(sha256(MappedFile(file.duplicate(), kept_name)));
    return same ? std::move(file) : Descriptor();
}

void KeptFiles::erase_all_but(const std::set<std::string>& kept_names) const {
    folder_.erase_unless([&](const std::string& name) { return kept_names.contains(name); });
}

}  // namespace millrace::store
