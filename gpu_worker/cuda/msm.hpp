#pragma once

#include <array>
#include <functional>
#include <vector>
#include "gpu_worker/cuda/base_feed.hpp"
#include "gpu_worker/cuda/bases.hpp"
#include "gpu_worker/cuda/edge_buffer.hpp"
#include "gpu_worker/cuda/list_filter.hpp"
#include "gpu_worker/cuda/windows.hpp"

namespace millrace::cuda {

/// Sets of bases that take the same scalars, with equally many multiples. Neighbours with one index share a filtered
/// list, and neighbours in one group share their launches.
using BaseSets = std::vector<const DeviceBases*>;

/// The bytes that hold the planes of all of the sets, whatever the windows.
std::size_t max_plane_bytes(const BaseSets& sets);

/// What lets the next chunk be sorted while one is added. The sort is bound by memory, and the additions by products.
struct SortAhead {
    const Stream& stream;
    Event scalars_ready, sorted;
    std::array<Event, 2> added;
};

/// The working memory of MSMs that run one after another on a stream, and their launches.
class Msm {
public:
    /// Makes room for each of `uses`, and so for any part of one, and for `joint` MSMs at once over the first.
    Msm(Arena& arena, const Device& device, const ScalarKernels& kernels, const std::vector<BaseSets>& uses,
        const Tuning& tuning, std::uint32_t joint = 1);

    /// Sorts the scalars once, chunk by chunk, and sums every set with them. `scalars` is in device memory. Each set's
    /// planes for the returned windows arrive in `host_planes`, which is pinned, one set after another. Streamed sets
    /// need a `feed`.
    Windows enqueue(const Stream& stream, const Scalar* scalars, std::uint64_t wide_scalars, const BaseSets& sets,
                    std::byte* host_planes, BaseFeed* feed = nullptr, const SortAhead* ahead = nullptr) const;

    /// Enqueues what brings one MSM's scalars from `begin` to `end` to the device, and says where they will be.
    using ChunkSource = std::function<const Scalar*(std::size_t msm, std::uint64_t begin, std::uint64_t end)>;
    /// The same as `enqueue` for an MSM for each of `wide_scalars`, in one pass over the bases. Their planes follow one
    /// another.
    Windows enqueue_jointly(const Stream& stream, const ChunkSource& source,
                            std::span<const std::uint64_t> wide_scalars, const BaseSets& sets, std::byte* host_planes,
                            BaseFeed& feed) const;

private:
    struct Capacity {
        Sorter::Capacity lists;
        unsigned filtered_lists = 0;
        std::uint64_t bucket_bytes = 0, plane_bytes = 0, edge_bytes = 0;
        std::uint32_t edges = 0;
    };

    /// Some of the scalars, and where each set's bases for them are on the device.
    struct Chunk {
        std::uint64_t begin, end;
        std::vector<const std::byte*> bases;
    };

    [[nodiscard]] Capacity capacity_for(const std::vector<BaseSets>& uses) const;
    void add(const Stream& stream, const BoundedList& sorted, const Chunk& chunk, const ScalarCounts& counts,
             const Windows& windows, const BaseSets& sets, std::byte* buckets) const;
    void fold(const Stream& stream, const Windows& windows, const BaseSets& sets, std::byte* buckets,
              std::byte* host_planes) const;

    Tuning tuning_;
    std::uint32_t field_bits_, multiprocessors_, joint_;
    Capacity capacity_;
    Sorter sorter_;
    ListFilter filter_;
    DeviceArray<std::byte> buckets_, planes_;
    std::array<EdgeBuffer, 2> edge_buffers_;
};

}  // namespace millrace::cuda
