#pragma once

#include <mutex>
#include <optional>

#include "common/os/shared_memory.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace::gpu_worker {

/// A segment that is mapped and pinned once, by the first partition to read it, so that a failure has a job to go to.
class PinnedSegment {
public:
    /// Without `pin` it stays pageable, as a baseline for measurements.
    PinnedSegment(Backend& backend, Descriptor file, bool pin) : backend_(backend), pin_(pin), file_(std::move(file)) {}
    PinnedSegment(const PinnedSegment&) = delete;
    PinnedSegment& operator=(const PinnedSegment&) = delete;
    ~PinnedSegment();

    /// Thread-safe.
    std::span<const std::byte> bytes();

private:
    Backend& backend_;
    bool pin_;
    std::mutex mutex_;
    Descriptor file_;
    std::optional<SharedMemory> memory_;
};

}  // namespace millrace::gpu_worker
