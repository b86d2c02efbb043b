#include "common/os/mapped_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <sys/syscall.h>
#include <optional>
#include "common/base/printable.hpp"
#include "common/os/page.hpp"
#include "common/os/shared_memory.hpp"
#include "common/os/truncation_guard.hpp"

namespace millrace {
namespace {

struct stat status_of(const Descriptor& file) {
    struct stat status {};
    // glibc's own fstat makes a call that also takes paths, which a confined process may not.
    if (::syscall(SYS_fstat, file.get(), &status) != 0) fail_with_errno(Fault::system, "examine", "an open file");
    return status;
}

void check_mappable(const Descriptor& file, const std::string& name) {
    const struct stat status = status_of(file);
    if (S_ISDIR(status.st_mode)) fail(Fault::input, "{} is a directory, not a file", name);
    if (!S_ISREG(status.st_mode)) fail(Fault::input, "{} is not a regular file", name);
    if (status.st_size == 0) fail(Fault::input, "{} is empty", name);
}

Descriptor spool(const Descriptor& stream, const std::string& name) {
    Descriptor copy = create_memory_file("millrace-input");
    std::array<std::byte, 1 << 16> buffer;
    for (;;) {
        const ssize_t count = read(stream.get(), buffer.data(), buffer.size());
        if (count == 0) break;
        if (count > 0) {
            if (!write_fully(copy.get(), std::span(buffer).first(count))) {
                fail_with_errno(Fault::memory, "find memory for", name);
            }
        } else if (errno == EAGAIN) {
            pollfd ready{stream.get(), POLLIN, 0};
            poll(&ready, 1, -1);
        } else if (errno != EINTR) {
            fail_with_errno(Fault::input, "read", name);
        }
    }
    freeze_memory_file(copy);
    return copy;
}

struct Unmap {
    std::size_t size_bytes;
    void operator()(std::byte* address) const { munmap(address, size_bytes); }
};

}  // namespace

FileStamp FileStamp::of(const Descriptor& file) {
    const struct stat status = status_of(file);
    return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
            static_cast<std::int64_t>(static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                                      status.st_mtim.tv_nsec)};
}

Descriptor open_input(const std::string& path) {
    if (path.empty()) fail(Fault::input, "an input file's name is empty");
    const std::string name = printable(path);
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    // Node.js gives a child a socket for its standard input, and a socket cannot be opened again by name.
    if (!file && path == "/dev/stdin") file = Descriptor::duplicate_of(STDIN_FILENO);
    if (!file) fail_with_errno(Fault::input, "read", name);
    const mode_t mode = status_of(file).st_mode;
    if (S_ISFIFO(mode) || S_ISSOCK(mode) || (S_ISCHR(mode) && isatty(file.get()) != 0)) file = spool(file, name);
    check_mappable(file, name);
    return file;
}

class MappedFile::Mapping {
public:
    Mapping(std::byte* address, std::size_t size_bytes, bool can_shrink) : pages(address, Unmap{size_bytes}) {
        if (can_shrink) guard.emplace(std::span(address, size_bytes));
    }

    std::unique_ptr<std::byte, Unmap> pages;
    /// Declared second, so that it never outlives the addresses that it covers.
    std::optional<TruncationGuard> guard;
};

MappedFile::MappedFile(const std::string& path) : MappedFile(open_input(path), path) {}

MappedFile::MappedFile(Descriptor file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
    name_ = printable(name_);
    stamp_ = FileStamp::of(file_);
    check_mappable(file_, name_);
    // Private, because kernels before 6.7 refuse any shared mapping of a frozen memfd. Nothing is ever copied.
    void* address = mmap(nullptr, stamp_.size_bytes, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (address == MAP_FAILED) fail_with_errno(Fault::input, "map", name_);
    mapping_ = std::make_unique<Mapping>(static_cast<std::byte*>(address), stamp_.size_bytes, !is_frozen(file_));
    bytes_ = {mapping_->pages.get(), stamp_.size_bytes};
}

MappedFile::MappedFile(MappedFile&&) noexcept = default;
MappedFile& MappedFile::operator=(MappedFile&&) noexcept = default;
MappedFile::~MappedFile() = default;

void MappedFile::drop_pages(std::span<const std::byte> part) const {
    const auto file_begin = reinterpret_cast<std::uintptr_t>(bytes_.data());
    const auto part_begin = reinterpret_cast<std::uintptr_t>(part.data());
    const std::uintptr_t begin = (std::max(part_begin, file_begin) + page_bytes - 1) / page_bytes * page_bytes;
    const std::uintptr_t end = std::min(part_begin + part.size(), file_begin + bytes_.size()) / page_bytes * page_bytes;
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
}

bool MappedFile::changed() const {
    return (mapping_->guard && mapping_->guard->tripped()) || FileStamp::of(file_) != stamp_;
}

void MappedFile::check_unchanged() const {
    if (changed()) fail(Fault::input, "{} was changed or truncated while it was in use", name_);
}

}  // namespace millrace
