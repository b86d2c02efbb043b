#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <span>

#include <string>
#include <vector>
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

    /// For people: how many segments the driver would not pin, and its error. Empty if it took them all.
    [[nodiscard]] std::string refusals() const;
    /// Whether the memory from `begin` to `end` is within one segment, refused or not.
    [[nodiscard]] bool holds(const void* begin, const void* end) const;

private:
    struct Segment {
        const std::byte* end;
        /// The pieces that were taken, and the error for the last that was not.
        std::vector<Owned<void*, cudaHostUnregister>> registrations;
        cudaError_t refusal = cudaSuccess;
    };

    bool takes_read_only_;
    mutable std::mutex mutex_;
    std::map<const void*, Segment> segments_;
};

}  // namespace millrace::cuda
