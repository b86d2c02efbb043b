#include "gpu_worker/pinned_segment.hpp"

#include "common/base/log.hpp"

namespace millrace::gpu_worker {

PinnedSegment::~PinnedSegment() {
    try {
        if (memory_ && pin_) backend_.unpin(memory_->bytes());
    } catch (const std::exception& error) {
        // A device that has failed will say so again on its next partition.
        log_line(LogLevel::warning, error.what());
    }
}

std::span<const std::byte> PinnedSegment::bytes() {
    const std::lock_guard lock(mutex_);
    if (!memory_) {
        // Nothing here writes to it, but not every device can pin a read-only mapping.
        SharedMemory memory(file_.duplicate(), SharedMemory::Access::read_write);
        if (pin_) backend_.pin(memory.bytes());
        memory_ = std::move(memory);
        file_.reset();
    }
    return memory_->bytes();
}

}  // namespace millrace::gpu_worker
