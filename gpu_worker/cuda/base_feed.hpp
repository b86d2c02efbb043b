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

    /// Copies one set's bases for the next chunk, and says where they will be.
    const std::byte* fetch(std::span<const std::byte> bases);
    /// Holds `compute` back until they have arrived. These two do nothing if nothing was fetched.
    void hand_over(const Stream& compute) const;
    /// The buffer is free again after the work that `compute` has now.
    void release(const Stream& compute);

    /// Goes on with the other buffer. After a failure, this drops what was fetched.
    void forget() {
        current_ ^= 1;
        used_bytes_ = 0;
    }

private:
    const Stream& copies_;
    Buffers buffers_;
    Event filled_;
    std::array<Event, 2> summed_;
    unsigned current_ = 0;
    std::size_t used_bytes_ = 0;
};

}  // namespace millrace::cuda
