#pragma once

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/kernels/batch_kernels.hpp"
#include "gpu_worker/cuda/kernels/list_kernels.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// A list that the stream will have made, with the host's bound on its size.
struct BoundedList {
    BucketList list;
    std::uint32_t max_size;
};

/// Turns a chunk of scalars into bucket lists. Each list lasts until the next call that made it.
class Sorter {
public:
    struct Capacity {
        std::uint32_t buckets = 0;
        std::uint64_t entries = 0;
        std::uint64_t filtered_entries = 0;
    };

    Sorter(Arena& arena, const Device& device, const ScalarKernels& kernels, const Capacity& capacity,
           const Tuning& tuning);

    [[nodiscard]] BoundedList sort(const Stream& stream, const Scalar* scalars, std::uint32_t count,
                                   const Windows& windows, std::uint64_t max_size) const;

    /// Sets the counters and entries of `digits` itself.
    [[nodiscard]] BoundedList sort_batch(const Stream& stream, const BatchKernels& kernels, BatchDigitArguments digits,
                                         std::uint32_t buckets, std::uint64_t max_size) const;

    /// The entries of `input` whose bases are kept. `kept` is in device memory.
    [[nodiscard]] BoundedList filter(const Stream& stream, const BoundedList& input, const KeptBases* kept,
                                     std::uint32_t multiples, std::uint64_t max_size) const;

private:
    template <class Kernels, class Arguments>
    BoundedList count_and_scatter(const Stream& stream, const Kernels& kernels, const LaunchShape& shape,
                                  Arguments digits, std::uint32_t buckets, std::uint64_t max_size) const;

    const ScalarKernels& kernels_;
    Capacity capacity_;
    std::uint32_t group_buckets_;
    /// How many blocks fill the device.
    std::uint32_t full_grid_;
    /// The sorted list's size, then a counter for each bucket.
    DeviceArray<std::uint32_t> counters_;
    DeviceArray<Entry> entries_;
    /// The filtered list's size, then a count for each warp.
    DeviceArray<std::uint32_t> filter_counts_;
    DeviceArray<Entry> filtered_entries_;
};

}  // namespace millrace::cuda
