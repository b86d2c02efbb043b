#include "common/os/page_mapping.hpp"

#include <sys/mman.h>

#include "common/base/units.hpp"

namespace millrace {
namespace {

/// The kernel aligns a mapping of whole huge pages, so that all of it can get them.
std::uint64_t size_to_map(std::uint64_t bytes) {
    constexpr std::uint64_t huge_page = 2 * mebibyte;
    return bytes < huge_page ? bytes : (bytes + huge_page - 1) / huge_page * huge_page;
}

}  // namespace

PageMapping& PageMapping::operator=(PageMapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
}

PageMapping::~PageMapping() {
    if (data_ != nullptr) ::munmap(data_, size_);
}

PageMapping PageMapping::zeroed(std::uint64_t size_bytes) {
    const std::uint64_t size = size_to_map(size_bytes);
    void* const data = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) fail_with_errno(Fault::memory, "allocate", format_bytes(size));
    ::madvise(data, size, MADV_HUGEPAGE);
    return {data, size};
}

PageMapping PageMapping::executable(const Descriptor& file, std::uint64_t size_bytes) {
    void* const data = ::mmap(nullptr, size_bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
    if (data == MAP_FAILED) fail_with_errno(Fault::system, "map", "a module's machine code");
    return {data, size_bytes};
}

bool PageMapping::grow_to(std::uint64_t size_bytes) noexcept {
    if (size_bytes <= size_) return true;
    const std::uint64_t size = size_to_map(size_bytes);
    void* const moved = ::mremap(data_, size_, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) return false;
    data_ = static_cast<std::byte*>(moved);
    size_ = size;
    return true;
}

}  // namespace millrace
