#include "common/os/shared_memory.hpp"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>

#include "common/base/check.hpp"
#include "common/os/huge_pages.hpp"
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

/// Empty if the pool cannot promise every page.
Descriptor reserve_huge_file(const char* label, std::uint64_t size_bytes) {
    Descriptor file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_HUGETLB | MFD_HUGE_2MB));
    if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0) return {};
    if (ftruncate(file.get(), static_cast<off_t>(size_bytes)) != 0) return {};
    // A shared mapping reserves the pages without touching them, and the reservation stays with the file.
    void* const address = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (address == MAP_FAILED) return {};
    munmap(address, size_bytes);
    return fcntl(file.get(), F_ADD_SEALS, size_seals | F_SEAL_SEAL) == 0 ? std::move(file) : Descriptor();
}

int node_of_caller() {
    unsigned node = 0;
    getcpu(nullptr, &node);
    return static_cast<int>(node);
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

Descriptor SharedMemory::create_segment(std::uint64_t size_bytes, int node, bool huge_pages) {
    constexpr const char* label = "millrace-segment";
    if (huge_pages && size_bytes % huge_page_size_bytes == 0 &&
        huge_pool_room_bytes(node >= 0 ? node : node_of_caller()) >= size_bytes) {
        if (Descriptor file = reserve_huge_file(label, size_bytes)) return file;
    }
    return create(label, size_bytes);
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

void SharedMemory::allocate_huge_if_offered() const {
    MILLRACE_CHECK(access_ == Access::read_write);
    if (bytes_.size() >= huge_page_size_bytes && bytes_.size() <= host_memory_bytes()) {
        // In the other modes fallocate takes huge pages by itself. In this one only a fault through an advised mapping
        // does; populating makes those faults, and gives an error where a store would give SIGBUS.
        static const bool needs_advice = shared_huge_page_mode() == "advise";
        if (needs_advice && madvise(bytes_.data(), bytes_.size(), MADV_HUGEPAGE) == 0) {
            madvise(bytes_.data(), bytes_.size(), MADV_POPULATE_WRITE);
        }
    }
    allocate_pages(file_);
}

void SharedMemory::drop_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

}  // namespace millrace
