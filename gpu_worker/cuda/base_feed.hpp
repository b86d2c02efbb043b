#pragma once

#include <array>

#include "gpu_worker/cuda/arena.hpp"

namespace millrace::cuda {

/// Brings chunks of bases from pinned host memory through two device buffers, so that one is copied while the other is
/// summed.
class BaseFeed {
public:
    using Buffers = std::array<DeviceArray<std::byte>, 2>;

    BaseFeed(const Stream& copies, const Buffers& buffers) : copies_(copies), buffers_(buffers) {}

    /// Where `compute`'s next work finds the chunk, until `release`.
    const std::byte* fetch(const Stream& compute, std::span<const std::byte> chunk);
    void release(const Stream& compute);

private:
    const Stream& copies_;
    Buffers buffers_;
    Event filled_;
    std::array<Event, 2> summed_;
    unsigned current_ = 0;
};

}  // namespace millrace::cuda
