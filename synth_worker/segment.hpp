#pragma once

#include <optional>

#include "common/os/shared_memory.hpp"

namespace millrace::synth_worker {

/// A segment, mapped by the first task that writes it, so that a failure can be reported to a job.
struct Segment {
    Descriptor file;
    std::optional<SharedMemory> memory;

    /// The first process to call this allocates the pages, which its memory policy puts on its node.
    std::span<std::byte> writable_bytes() {
        if (!memory) {
            SharedMemory mapped(file.duplicate(), SharedMemory::Access::read_write);
            mapped.allocate_huge_if_offered();
            memory = std::move(mapped);
            file.reset();
        }
        return memory->writable_bytes();
    }
};

}  // namespace millrace::synth_worker
