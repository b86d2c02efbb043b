#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <span>

#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/runtime.hpp"

namespace millrace::cuda {

/// The segments that the selected device reads by DMA. Thread-safe.
class PinnedSegments {
public:
    explicit PinnedSegments(const Device& device);

    /// A mapping that the driver will not take, such as a read-only one on a device that cannot register those, is
    /// left as it is. Copies from it are slower, but right.
    void pin(std::span<const std::byte> segment);
    void unpin(std::span<const std::byte> segment);

    [[nodiscard]] std::size_t refused() const;

private:
    bool takes_read_only_;
    mutable std::mutex mutex_;
    /// Null for a segment that was refused.
    std::map<const std::byte*, Owned<void*, cudaHostUnregister>> registrations_;
};

}  // namespace millrace::cuda
