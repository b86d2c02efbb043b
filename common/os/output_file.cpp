#include "common/os/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "common/base/printable.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {
namespace fs = std::filesystem;

struct Destination {
    fs::path path;
    /// The descriptor of ours that the path names, as /dev/stdout does, or -1.
    int inherited = -1;
};

/// Follows links, even to a file that does not exist yet.
Destination resolve(fs::path path, const std::string& name) {
    constexpr int max_links = 40;
    std::error_code error;
    const fs::path own_descriptors = fs::canonical("/proc/self/fd", error);
    for (int links = 0; links < max_links; ++links) {
        const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
        if (error == std::errc::no_such_file_or_directory) {
            fail(Fault::input, "cannot write {}: its directory does not exist", name);
        }
        if (error) fail(Fault::input, "cannot write {}: {}", name, error.message());
        const std::string leaf = path.filename();
        Destination destination{folder / leaf};
        if (folder == own_descriptors) std::from_chars(leaf.data(), leaf.data() + leaf.size(), destination.inherited);
        const fs::path link = fs::read_symlink(destination.path, error);
        if (error || destination.inherited >= 0) return destination;
        path = folder / link;
    }
    fail(Fault::input, "cannot write {}: too many levels of symbolic links", name);
}

std::string hidden_name_beside(const fs::path& target) {
    static std::atomic<unsigned> serial = 0;
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    return target.parent_path() / fmt::format(".millrace-{:x}-{:x}-{:x}", getpid(), now, serial++);
}

std::string proc_name_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

bool give_name(const Descriptor& file, const std::string& path) {
    return linkat(AT_FDCWD, proc_name_of(file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool swap_names(const std::string& one, const std::string& other) {
    return renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

/// Holds back Ctrl-C and its like on this thread.
class DeferredSignals {
public:
    DeferredSignals() {
        sigset_t signals;
        sigemptyset(&signals);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
        pthread_sigmask(SIG_BLOCK, &signals, &before_);
    }
    DeferredSignals(const DeferredSignals&) = delete;
    DeferredSignals& operator=(const DeferredSignals&) = delete;
    ~DeferredSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

}  // namespace

OutputFile::OutputFile(const std::string& path, Readers readers) : name_(printable(path)) {
    if (path.empty()) fail(Fault::input, "an output file's name is empty");
    const Destination destination = resolve(path == "-" ? "/proc/self/fd/1" : path, name_);
    target_ = destination.path;
    if (destination.inherited >= 0) {
        const int flags = fcntl(destination.inherited, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail(Fault::input, "{} is not open for writing", name_);
        inherited_stream_ = Descriptor::duplicate_of(destination.inherited);
        is_stream_ = true;
    } else if (struct statx old{}; statx(AT_FDCWD, target_.c_str(), 0, STATX_TYPE | STATX_MODE, &old) == 0) {
        if (S_ISDIR(old.stx_mode)) fail(Fault::input, "cannot write {}: it is a directory", name_);
        if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) fail_with_errno(Fault::input, "write", name_);
        is_stream_ = !S_ISREG(old.stx_mode) || (old.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
        if (!is_stream_) {
            open_replacement(readers);
            // Some file systems have no permissions to keep.
            if (readers == Readers::as_usual) fchmod(content_.get(), old.stx_mode & ACCESSPERMS);
        }
    } else if (errno == ENOENT) {
        open_replacement(readers);
    } else {
        fail_with_errno(Fault::input, "write", name_);
    }
    if (is_stream_) content_ = create_memory_file("millrace-output");
}

OutputFile::~OutputFile() { remove_hidden_name(); }

void OutputFile::open_replacement(Readers readers) {
    const mode_t mode = readers == Readers::owner ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    content_ = Descriptor(open(fs::path(target_).parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (content_ && access(proc_name_of(content_).c_str(), F_OK) == 0) return;
    std::string hidden = hidden_name_beside(target_);
    content_ = Descriptor(open(hidden.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!content_) fail_with_errno(Fault::input, "write", name_);
    hidden_name_ = std::move(hidden);
}

void OutputFile::check_distinct_from(const FileStamp& input) const {
    struct stat old {};
    if (stat(target_.c_str(), &old) == 0 && old.st_dev == input.device && old.st_ino == input.inode) {
        fail(Fault::input, "{} is an input, and would be overwritten. Are the arguments in the right order?", name_);
    }
}

void OutputFile::check_distinct_from(const OutputFile& other) const {
    if (!is_stream_ && target_ == other.target_) {
        fail(Fault::input, "{} and {} are the same file, so one output would overwrite the other", other.name_, name_);
    }
}

void Appender::write(std::span<const std::byte> bytes) const {
    if (!write_fully(file.get(), bytes)) fail_with_errno(Fault::system, "write", name);
}

void OutputFile::write(std::span<const std::byte> bytes) { Appender(*this).write(bytes); }

void OutputFile::commit_all(const std::vector<OutputFile*>& files) {
    // Otherwise a power cut could leave an empty file where the old one was.
    for (const OutputFile* file : files) {
        if (!file->is_stream_ && ::fdatasync(file->content_.get()) != 0 && errno != EINVAL)
            fail_with_errno(Fault::system, "write", file->name_);
    }
    // Streams go first: they may block or fail, and cannot be taken back.
    for (OutputFile* file : files) {
        if (file->is_stream_) file->copy_to_stream();
    }
    const DeferredSignals deferred;
    try {
        for (OutputFile* file : files) {
            if (!file->is_stream_) file->place();
        }
    } catch (...) {
        for (OutputFile* file : files) file->take_back();
        throw;
    }
    for (OutputFile* file : files) {
        file->remove_hidden_name();
        file->placed_ = Placed::for_good;
    }
    for (const OutputFile* file : files) {
        // A folder that may be written but not read cannot be flushed.
        if (!file->is_stream_)
            ::fsync(
                Descriptor(::open(fs::path(file->target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))
                    .get());
    }
}

void OutputFile::copy_to_stream() {
    // Opened only now, because opening a FIFO waits for its reader, who may first be reading another output.
    const Descriptor stream = inherited_stream_
                                  ? std::move(inherited_stream_)
                                  : Descriptor(open(target_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY));
    if (!stream) fail_with_errno(Fault::system, "write", name_);
    if (FileStamp::of(content_).size_bytes == 0) return;
    const MappedFile content(std::move(content_), name_);
    if (!write_fully(stream.get(), content.bytes())) fail_with_errno(Fault::system, "write", name_);
}

void OutputFile::place() {
    if (hidden_name_.empty()) {
        if (give_name(content_, target_)) {
            placed_ = Placed::as_new;
            return;
        }
        std::string hidden = hidden_name_beside(target_);
        if (!give_name(content_, hidden)) fail_with_errno(Fault::system, "write", name_);
        hidden_name_ = std::move(hidden);
    }
    // A network file system reports a failed write only here.
    if (close(content_.release()) != 0) fail_with_errno(Fault::system, "write", name_);

    struct stat old {};
    const bool replaces = lstat(target_.c_str(), &old) == 0;
    if (replaces && S_ISREG(old.st_mode) && swap_names(hidden_name_, target_)) {
        placed_ = Placed::by_exchange;
        return;
    }
    if (std::rename(hidden_name_.c_str(), target_.c_str()) != 0) fail_with_errno(Fault::system, "write", name_);
    hidden_name_.clear();
    placed_ = replaces ? Placed::for_good : Placed::as_new;
}

void OutputFile::take_back() noexcept {
    if (placed_ == Placed::as_new) unlink(target_.c_str());
    if (placed_ == Placed::by_exchange) swap_names(hidden_name_, target_);
    placed_ = Placed::not_yet;
    remove_hidden_name();
}

void OutputFile::remove_hidden_name() noexcept {
    if (!hidden_name_.empty()) unlink(hidden_name_.c_str());
    hidden_name_.clear();
}

}  // namespace millrace
