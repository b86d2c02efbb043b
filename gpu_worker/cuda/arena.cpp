#include "gpu_worker/cuda/arena.hpp"

#include "common/base/error.hpp"

namespace millrace::cuda {
namespace {

/// As cudaMalloc's.
constexpr std::uint64_t alignment_bytes = 256;

std::uint64_t aligned(std::uint64_t bytes) { return ceil_divide(bytes, alignment_bytes) * alignment_bytes; }

}  // namespace

std::uint64_t Arena::planned_bytes() const {
    std::uint64_t bytes = 0;
    for (const Array& array : arrays_) bytes += array.bytes;
    return bytes;
}

void Arena::allocate(const std::string& purpose) {
    for (Array& array : arrays_) {
        if (array.bytes == 0) continue;
        void* memory = nullptr;
        const cudaError_t status = cudaMalloc(&memory, array.bytes);
        if (status == cudaErrorMemoryAllocation) {
            cudaGetLastError();
            for (Array& taken : arrays_) taken.memory.reset();
            std::size_t free_bytes = 0;
            std::size_t total_bytes = 0;
            check(cudaMemGetInfo(&free_bytes, &total_bytes), "read the device's free memory");
            fail(Fault::memory,
                 "{} needs {} MiB of device memory, but only {} MiB of the device's {} MiB are free. Free some, or use "
                 "the CPU back end",
                 purpose, ceil_divide(planned_bytes(), std::uint64_t{1} << 20), free_bytes >> 20, total_bytes >> 20);
        }
        check(status, "allocate device memory");
        array.memory.reset(memory);
        array.address = memory;
    }
}

std::uint64_t Arena::overlay_bytes() const {
    std::uint64_t bytes = alignment_bytes;
    for (const Array& array : arrays_) bytes += aligned(array.bytes);
    return bytes;
}

void Arena::overlay(void* memory) {
    std::uintptr_t next = aligned(reinterpret_cast<std::uintptr_t>(memory));
    for (Array& array : arrays_) {
        array.address = reinterpret_cast<void*>(next);
        next += aligned(array.bytes);
    }
}

}  // namespace millrace::cuda
