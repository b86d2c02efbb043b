#include "common/storage/private_folder.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/protocol/types.hpp"

namespace millrace {

using protocol::Reason;
using protocol::refuse;

PrivateFolder::PrivateFolder(const std::filesystem::path& path) : path_(path) {
    const std::string name = printable(path.string());
    const bool is_new = ::mkdir(path.c_str(), S_IRWXU) == 0;
    if (!is_new && errno != EEXIST) fail_with_errno(Fault::system, "create", name);
    folder_ = Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct stat status {};
    if (!folder_ || ::fstat(folder_.get(), &status) != 0) fail_with_errno(Fault::system, "open", name);
    if (status.st_uid != ::geteuid())
        fail(Fault::input, "{} belongs to another user. Choose another MILLRACE_DIR", name);
    if (::fchmod(folder_.get(), S_IRWXU) != 0) fail_with_errno(Fault::system, "protect", name);
    if (is_new) ::fsync(Descriptor(::openat(folder_.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

void PrivateFolder::check_room(std::uint64_t bytes, const std::string& for_what) const {
    struct statvfs disk {};
    if (::fstatvfs(folder_.get(), &disk) != 0 || disk.f_blocks == 0) return;
    const std::uint64_t free = disk.f_bavail * disk.f_frsize;
    const std::uint64_t kept = std::min<std::uint64_t>(256 * mebibyte, disk.f_blocks * disk.f_frsize / 4);
    if (free >= bytes + kept) return;
    refuse(Fault::system, Reason::disk_full,
           "there is no room for {}: the disk of {} has {} free, of which {} is kept for results. Free some room, and "
           "try again",
           for_what, printable(path_.string()), format_bytes(free), format_bytes(kept));
}

Descriptor PrivateFolder::create(const std::string& name, const std::string& what) const {
    Descriptor file(::openat(folder_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
    if (!file) fail_to_write(what);
    return file;
}

void PrivateFolder::write(const std::string& name, std::span<const std::byte> bytes, const std::string& what) const {
    const Descriptor file = create(name, what);
    if (!write_fully(file.get(), bytes) || ::fdatasync(file.get()) != 0) fail_to_write(what);
}

void PrivateFolder::copy(const std::string& name, const MappedFile& file) const {
    const Descriptor copy = create(name, file.name());
    if (::ioctl(copy.get(), FICLONE, file.descriptor().get()) != 0) {
        check_room(file.bytes().size(), file.name());
        for (std::span rest = file.bytes(); !rest.empty();) {
            const std::span part = rest.first(std::min<std::size_t>(rest.size(), 8 * mebibyte));
            if (!write_fully(copy.get(), part)) {
                const int cause = errno;
                file.check_unchanged();
                errno = cause;
                fail_to_write(file.name());
            }
            // The disk works on this part while the next is copied.
            ::sync_file_range(copy.get(), part.data() - file.bytes().data(), part.size(), SYNC_FILE_RANGE_WRITE);
            file.drop_pages(part);
            rest = rest.subspan(part.size());
        }
    }
    if (::fdatasync(copy.get()) != 0) fail_to_write(file.name());
    file.check_unchanged();
}

void PrivateFolder::write(const std::string& name, std::uint64_t bytes,
                          const std::function<void(const Descriptor&)>& fill, const std::string& what) const {
    check_room(bytes, what);
    const Descriptor file = create(name, what);
    fill(file);
    if (::fdatasync(file.get()) != 0) fail_to_write(what);
}

void PrivateFolder::rename(const std::string& name, const std::string& new_name) const {
    if (::renameat(folder_.get(), name.c_str(), folder_.get(), new_name.c_str()) != 0) fail_to_write("a file's name");
}

void PrivateFolder::sync() const {
    if (::fsync(folder_.get()) != 0) fail_to_write("a file's name");
}

Descriptor PrivateFolder::open(const std::string& name) const {
    Descriptor file(::openat(folder_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno != ENOENT && errno != EACCES)
        fail_with_errno(Fault::system, "open", printable((path_ / name).string()));
    return file;
}

bool PrivateFolder::erase(const std::string& name) const { return ::unlinkat(folder_.get(), name.c_str(), 0) == 0; }

std::vector<std::string> PrivateFolder::names() const {
    std::vector<std::string> found;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end; entry.increment(error))
        found.push_back(entry->path().filename());
    return found;
}

void PrivateFolder::erase_unless(const std::function<bool(const std::string&)>& wanted) const {
    for (const std::string& name : names()) {
        if (!wanted(name)) erase(name);
    }
}

void PrivateFolder::fail_to_write(const std::string& what) const {
    const bool full = errno == ENOSPC || errno == EDQUOT;
    const std::string where = fmt::format("{} in {}", what, printable(path_.string()));
    if (full) refuse(Fault::system, Reason::disk_full, "there is no room for {}. Free some room, and try again", where);
    fail_with_errno(Fault::system, "store", where);
}

}  // namespace millrace
