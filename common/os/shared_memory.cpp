#include "common/os/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>

#include "common/algebra/check.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {
namespace {
namespace interprocess = boost::interprocess;

constexpr int size_seals = F_SEAL_SHRINK | F_SEAL_GROW;

void add_seals(const Descriptor& file, int seals) {
    if (fcntl(file.get(), F_ADD_SEALS, seals | F_SEAL_SEAL) != 0)
        fail_with_errno(Fault::system, "seal", "shared memory");
}

bool has_seals(const Descriptor& file, int wanted) {
    const int seals = fcntl(file.get(), F_GET_SEALS);
    return seals >= 0 && (seals & wanted) == wanted;
}

/// The kernel would try to meet even a request past this, and end in the out-of-memory killer.
std::uint64_t host_memory_bytes() {
    struct sysinfo host {};
    sysinfo(&host);
    return (std::uint64_t{host.totalram} + host.totalswap) * host.mem_unit;
}

/// What Boost.Interprocess needs in order to map a descriptor that it did not open.
struct Mappable {
    int descriptor;

    [[nodiscard]] interprocess::mapping_handle_t get_mapping_handle() const { return {descriptor, false}; }
};

}  // namespace

Descriptor create_memory_file(const char* label) {
    Descriptor file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0) fail_with_errno(Fault::system, "create", "shared memory");
    return file;
}

void freeze_memory_file(const Descriptor& file) { add_seals(file, size_seals | F_SEAL_WRITE); }

bool is_frozen(const Descriptor& file) { return has_seals(file, size_seals | F_SEAL_WRITE); }

Descriptor SharedMemory::create(const char* label, std::uint64_t size_bytes) {
    MILLRACE_CHECK(size_bytes > 0);
    Descriptor file = create_memory_file(label);
    if (ftruncate(file.get(), static_cast<off_t>(size_bytes)) != 0) {
        fail_with_errno(Fault::memory, "size", "shared memory");
    }
    add_seals(file, size_seals);
    return file;
}

void SharedMemory::allocate_pages(const Descriptor& file) {
    const std::uint64_t size_bytes = FileStamp::of(file).size_bytes;
    if (size_bytes > host_memory_bytes()) {
        fail(Fault::memory, "cannot allocate {} MiB of shared memory: the host has {} MiB", size_bytes >> 20,
             host_memory_bytes() >> 20);
    }
    const std::string subject = fmt::format("{} KiB of shared memory", size_bytes >> 10);
    // A signal undoes the whole of a call, so steps keep a large request from starting over for ever.
    constexpr std::uint64_t step_bytes = 16 << 20;
    for (std::uint64_t done = 0; done < size_bytes;) {
        const std::uint64_t step = std::min(step_bytes, size_bytes - done);
        if (fallocate(file.get(), 0, static_cast<off_t>(done), static_cast<off_t>(step)) == 0) {
            done += step;
        } else if (errno != EINTR) {
            fail_with_errno(Fault::memory, "allocate", subject);
        }
    }
}

Descriptor SharedMemory::allocate(const char* label, std::uint64_t size_bytes) {
    Descriptor file = create(label, size_bytes);
    allocate_pages(file);
    return file;
}

struct SharedMemory::Region {
    interprocess::mapped_region mapped;
};

SharedMemory::SharedMemory(Descriptor file, Access access) : file_(std::move(file)), access_(access) {
    if (!has_seals(file_, size_seals)) fail(Fault::system, "shared memory arrived that is not sealed against resizing");
    try {
        const auto mode = access == Access::read_write ? interprocess::read_write : interprocess::read_only;
        region_ = std::make_unique<Region>(Region{interprocess::mapped_region(Mappable{file_.get()}, mode)});
    } catch (const interprocess::interprocess_exception& error) {
        errno = error.get_native_error();
        fail_with_errno(Fault::system, "map", "shared memory");
    }
    bytes_ = {static_cast<std::byte*>(region_->mapped.get_address()), region_->mapped.get_size()};
    madvise(bytes_.data(), bytes_.size(), MADV_DONTDUMP);  // It holds witnesses.
}

SharedMemory::SharedMemory(SharedMemory&&) noexcept = default;
SharedMemory& SharedMemory::operator=(SharedMemory&&) noexcept = default;
SharedMemory::~SharedMemory() = default;

std::span<std::byte> SharedMemory::writable_bytes() const {
    MILLRACE_CHECK(access_ == Access::read_write);
    return bytes_;
}

void SharedMemory::drop_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

}  // namespace millrace
