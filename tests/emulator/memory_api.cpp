#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>
#include <new>

#include "tests/emulator/machine.hpp"

using namespace millrace::emulator;

namespace {

constexpr std::align_val_t alignment{256};
constexpr std::size_t page_bytes = 4096, max_registered_bytes = std::size_t{1} << 30;
/// Follows every allocation, so that a write past its end is noticed without AddressSanitizer too.
constexpr std::size_t fence_bytes = 256;
constexpr char fence_value = 0x5a;

char* allocate(Machine& machine, Regions& regions, std::size_t bytes) {
    auto* memory = static_cast<char*>(operator new(bytes + fence_bytes, alignment));
    machine.noise.fill(memory, bytes);
    std::memset(memory + bytes, fence_value, fence_bytes);
    ASAN_POISON_MEMORY_REGION(memory + bytes, fence_bytes);
    regions[memory] = {bytes, current_device()};
    return memory;
}

cudaError_t deallocate(Machine& machine, Regions& regions, void* memory) {
    const auto region = regions.find(static_cast<const char*>(memory));
    if (region == regions.end()) return machine.violate("freeing memory that was not allocated");
    const char* fence = region->first + region->second.bytes;
    ASAN_UNPOISON_MEMORY_REGION(fence, fence_bytes);
    if (std::count(fence, fence + fence_bytes, fence_value) != fence_bytes)
        machine.violate("a write past an allocation's end");
    regions.erase(region);
    operator delete(memory, alignment);
    return cudaSuccess;
}

std::size_t free_bytes(const Machine& machine) {
    std::size_t bytes = machine.setup.devices[current_device()].memory_bytes;
    for (const auto& region : machine.device_memory)
        bytes -= region.second.device == current_device() ? region.second.bytes : 0;
    return bytes;
}

bool is_on_device(const Machine& machine, const void* memory, std::size_t bytes) {
    const auto region = machine.device_memory.holding(memory, bytes);
    return region != machine.device_memory.end() && region->second.device == current_device();
}

void check_unused(Machine& machine, const void* host_memory) {
    const bool used = std::any_of(machine.streams.begin(), machine.streams.end(), [&](const auto& stream) {
        return std::any_of(stream->queue.begin(), stream->queue.end(),
                           [&](const Work& work) { return work.host_memory == host_memory; });
    });
    if (used) machine.violate("host memory was given up while a stream still had to copy it");
}

bool is_writable(const void* memory) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    std::ifstream maps("/proc/self/maps");
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::string permissions;
    for (char dash = 0; maps >> std::hex >> begin >> dash >> end >> permissions;) {
        if (begin <= address && address < end) return permissions[1] == 'w';
        maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    return false;
}

/// A download holds the host until it is done. An upload may, but nothing promises it, so here it reads late.
/// Freeing memory overwrites its start, so a source that has changed by then is taken to have been given up.
cudaError_t copy_pageable(Machine& machine, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                          cudaStream_t stream) {
    machine.record.pageable_copy_bytes += bytes;
    const std::string_view watched(static_cast<const char*>(from),
                                   kind == cudaMemcpyHostToDevice ? std::min<std::size_t>(bytes, 64) : 0);
    const auto copy = [=, &machine, before = std::string(watched)] {
        if (watched != before) machine.violate("pageable memory changed while a stream still had to copy it");
        std::memcpy(to, from, bytes);
    };
    const cudaError_t status = machine.enqueue(stream, {.run = copy});
    return kind == cudaMemcpyHostToDevice ? status : machine.drain(stream);
}

}  // namespace

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    return call({__func__}, [&](Machine& machine) {
        *free = free_bytes(machine);
        *total = machine.setup.devices[current_device()].memory_bytes;
        return cudaSuccess;
    });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
    return call({__func__, 0, bytes}, [&](Machine& machine) {
        if (bytes > free_bytes(machine)) return cudaErrorMemoryAllocation;
        *memory = allocate(machine, machine.device_memory, bytes);
        return cudaSuccess;
    });
}

cudaError_t cudaFree(void* memory) {
    return release_call({__func__}, [&](Machine& machine) {
        // As on a device, freeing waits for everything.
        machine.drain_all();
        return deallocate(machine, machine.device_memory, memory);
    });
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
    return call({__func__, 0, bytes}, [&](Machine& machine) {
        *memory = allocate(machine, machine.pinned_memory, bytes);
        return cudaSuccess;
    });
}

cudaError_t cudaFreeHost(void* memory) {
    begin_wait();
    return release_call({__func__}, [&](Machine& machine) {
        check_unused(machine, memory);
        machine.drain_all();
        return deallocate(machine, machine.pinned_memory, memory);
    });
}

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned flags) {
    return call({__func__, 0, bytes}, [&](Machine& machine) {
        const bool read_only = (flags & cudaHostRegisterReadOnly) != 0;
        if (!machine.setup.devices[current_device()].registers_memory) return cudaErrorInvalidValue;
        if (read_only && !machine.setup.devices[current_device()].registers_read_only) return cudaErrorNotSupported;
        if (bytes == 0 || bytes > max_registered_bytes || (!read_only && !is_writable(memory)))
            return cudaErrorInvalidValue;
        // The driver locks whole pages, so copies of whatever else lies in them could fail.
        if (reinterpret_cast<std::uintptr_t>(memory) % page_bytes != 0)
            return machine.violate("a registration that starts inside a page");
        bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes;
        if (machine.pinned_memory.overlaps(memory, bytes)) return cudaErrorHostMemoryAlreadyRegistered;
        machine.pinned_memory[static_cast<const char*>(memory)] = {bytes, current_device()};
        return cudaSuccess;
    });
}

cudaError_t cudaHostUnregister(void* memory) {
    begin_wait();
    return release_call({__func__}, [&](Machine& machine) {
        check_unused(machine, memory);
        machine.drain_all();
        return machine.pinned_memory.erase(static_cast<const char*>(memory)) == 1 ? cudaSuccess
                                                                                  : cudaErrorHostMemoryNotRegistered;
    });
}

cudaError_t millrace::emulator::queue_copy(Machine& machine, void* to, const void* from, std::size_t bytes,
                                           cudaMemcpyKind kind, cudaStream_t stream) {
    const bool uploads = kind == cudaMemcpyHostToDevice;
    const void* host = uploads ? from : to;
    if (!is_on_device(machine, uploads ? to : from, bytes)) return machine.violate("a copy outside device memory");
    if (!machine.pinned_memory.overlaps(host, bytes)) return copy_pageable(machine, to, from, bytes, kind, stream);
    const auto region = machine.pinned_memory.holding(host, bytes);
    if (region == machine.pinned_memory.end()) return machine.violate("a copy of partly pinned memory");
    return machine.enqueue(stream, {.run = [=] { std::memcpy(to, from, bytes); }, .host_memory = region->first});
}

cudaError_t millrace::emulator::queue_fill(Machine& machine, void* memory, int value, std::size_t bytes,
                                           cudaStream_t stream) {
    if (!is_on_device(machine, memory, bytes)) return machine.violate("a fill outside device memory");
    return machine.enqueue(stream, {.run = [=] { std::memset(memory, value, bytes); }});
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return call({__func__, 0, bytes, nullptr, kind == cudaMemcpyHostToDevice},
                [&](Machine& machine) { return queue_copy(machine, to, from, bytes, kind, stream); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
    return call({__func__, 0, bytes},
                [&](Machine& machine) { return queue_fill(machine, memory, value, bytes, stream); });
}
