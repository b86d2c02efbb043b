#include "gpu_worker/cpu/host_buffer.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "common/base/error.hpp"

namespace millrace {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// One huge page costs less to fault in than the small pages of an eighth of it.
std::size_t page_bytes_for(std::size_t bytes) { return bytes >= huge_page_bytes / 4 ? huge_page_bytes : 4096; }

}  // namespace

std::size_t HostMemory::footprint_bytes(std::size_t bytes) {
    const std::size_t unit = page_bytes_for(bytes);
    return (bytes + unit - 1) / unit * unit;
}

void HostMemory::Unmap::operator()(void* start) const { munmap(start, bytes); }

void* HostMemory::reserve(std::size_t bytes) {
    if (bytes <= capacity_) return start_;
    mapping_.reset();
    capacity_ = 0;

    const std::size_t unit = page_bytes_for(bytes), rounded = footprint_bytes(bytes);
    const bool huge = unit == huge_page_bytes;
    const std::size_t mapped = huge ? rounded + unit : rounded;
    void* address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) {
        fail(Fault::memory, "too little memory: the host refused the CPU back end another {} MiB", (mapped >> 20) + 1);
    }
    mapping_ = {address, Unmap{mapped}};
    start_ = static_cast<std::byte*>(address) + -reinterpret_cast<std::uintptr_t>(address) % unit;
    capacity_ = rounded;
    if (huge) madvise(start_, rounded, MADV_HUGEPAGE);
    return start_;
}

}  // namespace millrace
