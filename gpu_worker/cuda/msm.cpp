#include "gpu_worker/cuda/msm.hpp"

#include <algorithm>

#include "gpu_worker/cuda/group_launch.hpp"

namespace millrace::cuda {
namespace {

/// The bytes of one bucket from each set.
std::size_t bucket_bytes(const BaseSets& sets) {
    std::size_t bytes = 0;
    for (const DeviceBases* set : sets) bytes += set->group().bucket_bytes();
    return bytes;
}

template <class T>
void raise_to(T& capacity, std::type_identity_t<T> need) {
    capacity = std::max(capacity, need);
}

}  // namespace

std::size_t max_plane_bytes(const BaseSets& sets) { return max_plane_count * bucket_bytes(sets); }

Msm::Msm(Arena& arena, const Device& device, const ScalarKernels& kernels, const std::vector<BaseSets>& uses,
         const Tuning& tuning)
    : tuning_(tuning),
      field_bits_(kernels.field_bits),
      multiprocessors_(device.multiprocessors),
      capacity_(capacity_for(uses)),
      sorter_(arena, device, kernels, capacity_.lists, tuning),
      buckets_(arena.plan<std::byte>(capacity_.bucket_bytes)),
      planes_(arena.plan<std::byte>(capacity_.plane_bytes)),
      edge_buffers_{EdgeBuffer(arena, capacity_.edges, capacity_.edge_bytes),
                    EdgeBuffer(arena, capacity_.edges, capacity_.edge_bytes)} {
    MILLRACE_CHECK(tuning.merge_slice >= 2);
}

Msm::Capacity Msm::capacity_for(const std::vector<BaseSets>& uses) const {
    Capacity capacity;
    for (const BaseSets& sets : uses) {
        const std::uint64_t scalars = sets.front()->index().scalars();
        const Windows windows = choose_windows(field_bits_, {scalars, scalars}, tuning_, sets.front()->multiples());
        const std::uint64_t entries = std::min<std::uint64_t>(scalars, tuning_.chunk_points) * windows.digits();
        raise_to(capacity.lists.buckets, windows.buckets());
        raise_to(capacity.lists.entries, entries);
        raise_to(capacity.bucket_bytes, windows.buckets() * bucket_bytes(sets));
        raise_to(capacity.plane_bytes, max_plane_bytes(sets));
        for (const DeviceBases* set : sets) {
            MILLRACE_CHECK(set->index().scalars() == scalars && set->multiples() == windows.multiples);
            if (set->index().drops()) raise_to(capacity.lists.filtered_entries, entries);
            const std::uint32_t teams = teams_for(set->group(), entries, multiprocessors_, tuning_);
            raise_to(capacity.edges, teams);
            raise_to(capacity.edge_bytes, teams * set->group().bucket_bytes());
        }
    }
    return capacity;
}

Windows Msm::enqueue(const Stream& stream, const Scalar* scalars, std::uint64_t wide_scalars, const BaseSets& sets,
                     std::byte* host_planes, BaseFeed* feed) const {
    const ScalarCounts counts{sets.front()->index().scalars(), wide_scalars};
    const Windows windows = choose_windows(field_bits_, counts, tuning_, sets.front()->multiples());
    MILLRACE_CHECK(windows.buckets() * bucket_bytes(sets) <= capacity_.bucket_bytes);
    stream.zero(buckets_.data(), windows.buckets() * bucket_bytes(sets));
    for (std::uint64_t begin = 0; begin < counts.total; begin += tuning_.chunk_points) {
        add_chunk(stream, scalars, counts, begin, windows, sets, feed);
    }
    fold(stream, windows, sets, host_planes);
    return windows;
}

void Msm::add_chunk(const Stream& stream, const Scalar* scalars, const ScalarCounts& counts, std::uint64_t begin,
                    const Windows& windows, const BaseSets& sets, BaseFeed* feed) const {
    const std::uint64_t end = std::min(begin + tuning_.chunk_points, counts.total);
    const BoundedList sorted =
        sorter_.sort(stream, scalars + begin, end - begin, windows, max_entries(windows, counts, end - begin));

    BoundedList filtered{};
    const BaseIndex* filtered_by = nullptr;
    std::byte* buckets = buckets_.data();
    for (const DeviceBases* set : sets) {
        const BaseIndex& index = set->index();
        if (const std::uint64_t kept = index.kept_before(end) - index.kept_before(begin); kept > 0) {
            if (index.drops() && filtered_by != &index) {
                filtered = sorter_.filter(stream, sorted, index.table(begin), windows.multiples,
                                          max_entries(windows, counts, kept));
                filtered_by = &index;
            }
            const std::byte* bases =
                set->is_streamed() ? feed->fetch(stream, set->host_chunk(begin, end)) : set->chunk(begin);
            accumulate(stream, set->group(), index.drops() ? filtered : sorted, bases, buckets);
            if (set->is_streamed()) feed->release(stream);
        }
        buckets += windows.buckets() * set->group().bucket_bytes();
    }
}

void Msm::accumulate(const Stream& stream, const GroupKernels& group, const BoundedList& list, const std::byte* bases,
                     std::byte* buckets) const {
    Edges edges = edge_buffers_[0].edges(), spare = edge_buffers_[1].edges();
    std::uint32_t teams = teams_for(group, list.max_size, multiprocessors_, tuning_);
    stream.launch(group.accumulate, shape_for(group, teams),
                  {list.list, bases, teams, tuning_.min_slice, buckets, edges});
    // The first team never leaves an edge.
    while (teams > 1) {
        const std::uint32_t count = teams;
        teams = ceil_divide(count, tuning_.merge_slice);
        stream.launch(group.merge, shape_for(group, teams), {edges, count, tuning_.merge_slice, buckets, spare});
        std::swap(edges, spare);
    }
}

void Msm::fold(const Stream& stream, const Windows& windows, const BaseSets& sets, std::byte* host_planes) const {
    std::byte* buckets = buckets_.data();
    std::byte* planes = planes_.data();
    for (auto set = sets.begin(); set != sets.end();) {
        const GroupKernels& group = (*set)->group();
        std::uint32_t all_windows = 0;
        for (; set != sets.end() && &(*set)->group() == &group; ++set) all_windows += windows.count;

        for (std::uint32_t half_bits = windows.bucket_bits(); half_bits-- > 0;) {
            const FoldArguments step{buckets, all_windows, windows.bucket_bits(), half_bits};
            stream.launch(group.fold, shape_for(group, step.teams()), step);
        }
        stream.launch(
            list_kernels().gather_planes, {dim3(all_windows), 2 * warp_size},
            {reinterpret_cast<const Quad*>(buckets), static_cast<std::uint32_t>(group.bucket_bytes() / sizeof(Quad)),
             windows.bucket_bits(), reinterpret_cast<Quad*>(planes)});
        buckets += (all_windows * group.bucket_bytes()) << windows.bucket_bits();
        planes += all_windows * group.bucket_bytes() * windows.bits;
    }
    stream.download(host_planes, planes_.data(), planes - planes_.data());
}

}  // namespace millrace::cuda
