#pragma once

#include <array>
#include <vector>

#include "gpu_worker/cuda/base_feed.hpp"
#include "gpu_worker/cuda/bases.hpp"
#include "gpu_worker/cuda/edge_buffer.hpp"
#include "gpu_worker/cuda/sorter.hpp"
#include "gpu_worker/cuda/windows.hpp"

namespace millrace::cuda {

/// Sets of bases that take the same scalars, with equally many multiples. Neighbours with one index share a filtered
/// list, and neighbours in one group are folded by the same launches.
using BaseSets = std::vector<const DeviceBases*>;

/// The bytes that hold the planes of all of the sets, whatever the windows.
std::size_t max_plane_bytes(const BaseSets& sets);

/// The working memory of MSMs that run one after another on a stream, and their launches.
class Msm {
public:
    /// Makes room for each of `uses`, and so for any part of one.
    Msm(Arena& arena, const Device& device, const ScalarKernels& kernels, const std::vector<BaseSets>& uses,
        const Tuning& tuning);

    /// Sorts the scalars once, chunk by chunk, and sums every set with them. `scalars` is in device memory. Each set's
    /// planes for the returned windows arrive in `host_planes`, which is pinned, one set after another. Streamed sets
    /// need a `feed`.
    Windows enqueue(const Stream& stream, const Scalar* scalars, std::uint64_t wide_scalars, const BaseSets& sets,
                    std::byte* host_planes, BaseFeed* feed = nullptr) const;

private:
    struct Capacity {
        Sorter::Capacity lists;
        std::uint64_t bucket_bytes = 0;
        std::uint64_t plane_bytes = 0;
        std::uint32_t edges = 0;
        std::uint64_t edge_bytes = 0;
    };

    [[nodiscard]] Capacity capacity_for(const std::vector<BaseSets>& uses) const;

    void add_chunk(const Stream& stream, const Scalar* scalars, const ScalarCounts& counts, std::uint64_t begin,
                   const Windows& windows, const BaseSets& sets, BaseFeed* feed) const;
    void accumulate(const Stream& stream, const GroupKernels& group, const BoundedList& list, const std::byte* bases,
                    std::byte* buckets) const;
    void fold(const Stream& stream, const Windows& windows, const BaseSets& sets, std::byte* host_planes) const;

    Tuning tuning_;
    std::uint32_t field_bits_;
    std::uint32_t multiprocessors_;
    Capacity capacity_;
    Sorter sorter_;
    DeviceArray<std::byte> buckets_;
    DeviceArray<std::byte> planes_;
    std::array<EdgeBuffer, 2> edge_buffers_;
};

}  // namespace millrace::cuda
