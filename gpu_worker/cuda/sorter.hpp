#pragma once

#include <vector>
#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/runtime.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// A list that the stream will have made, with the host's bound on its size.
struct BoundedList {
    BucketList list;
    std::uint32_t max_size;
};

/// How one sort is divided among thread blocks.
struct SortShape {
    /// All but the addresses.
    SortArguments arguments;
    std::uint32_t stretches, most_pieces;

    SortShape(std::uint32_t count, const Windows& windows, std::uint32_t max_size, std::uint32_t full_grid,
              const Tuning& tuning);
};

/// Turns a chunk of scalars into a bucket list.
class Sorter {
public:
    struct Capacity {
        std::uint32_t scalars = 0, buckets = 0;
        /// Also at least half of the scalars' digits, zeros included.
        std::uint64_t entries = 0;
        /// With two, one is sorted while the other is added.
        unsigned lists = 1;
    };

    Sorter(Arena& arena, const Device& device, const ScalarKernels& kernels, const Capacity& capacity,
           const Tuning& tuning);

    /// The result lasts until the next sort into that one of the `lists`.
    [[nodiscard]] BoundedList sort(const Stream& stream, const Scalar* scalars, std::uint32_t count,
                                   const Windows& windows, std::uint64_t max_size, unsigned list = 0) const;

private:
    const ScalarKernels& kernels_;
    Capacity capacity_;
    Tuning tuning_;
    std::uint32_t full_grid_, max_bins_, max_offsets_;
    DeviceArray<std::uint8_t> depths_;
    DeviceArray<std::uint32_t> bin_sizes_, stretch_offsets_, first_entries_, first_pieces_;
    DeviceArray<std::uint16_t> fines_;
    DeviceArray<std::uint32_t> terms_, piece_counts_, sizes_;
    std::vector<DeviceArray<Entry>> lists_;
};

}  // namespace millrace::cuda
