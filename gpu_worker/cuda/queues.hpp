#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "gpu_worker/cuda/memory_plan.hpp"
#include "gpu_worker/cuda/runtime.hpp"

namespace millrace::cuda {

/// What all of a device's keys share.
struct Queues {
    /// The device must be selected. Uses every stream once, because a stream's first work is slow.
    explicit Queues(Device selected);

    /// For destructors: returns once every stream is empty or the device has failed.
    void await_quietly() const noexcept;
    /// The device must be selected. A cap of 0 is none.
    [[nodiscard]] DeviceRoom room(std::uint64_t cap_bytes) const;

    Device device;
    Stream upload;
    /// Copies streamed bases.
    Stream feed;
    /// For keys with one lane, whose kernels each fill the device.
    Stream compute;
    /// Sorts the next chunk for `compute`.
    Stream sort{Stream::Priority::urgent};
    /// Small keys have streams and a mutex of their own, so that critical work waits for no large partition.
    Stream small_upload;
    std::array<Stream, pipeline_depth> small_keys{Stream(Stream::Priority::urgent), Stream(Stream::Priority::urgent),
                                                  Stream(Stream::Priority::urgent)};

    /// Held while one partition is enqueued: its work shares its key's memory with the next one's.
    std::mutex mutex, small_mutex;
    /// Held while a key is loaded, so that two do not count on the same free memory.
    std::mutex allocation_mutex;
    /// The device memory of the keys that are loaded.
    std::atomic<std::uint64_t> key_bytes = 0;
};

}  // namespace millrace::cuda
