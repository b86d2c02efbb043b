#include "gpu_worker/cuda/msm.hpp"

#include <algorithm>
#include <bit>
#include "common/base/check.hpp"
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

/// Gives `visit` each run of neighbours in one group: their kernels, the first set and the number of sets.
template <class Visitor>
void for_each_group(const BaseSets& sets, Visitor visit) {
    for (std::size_t first = 0, end = 0; first < sets.size(); first = end) {
        while (end < sets.size() && end < first + max_sets && &sets[end]->group() == &sets[first]->group()) ++end;
        visit(sets[first]->group(), first, static_cast<std::uint32_t>(end - first));
    }
}

std::vector<const BaseIndex*> dropping_indices(const BaseSets& sets) {
    std::vector<const BaseIndex*> indices;
    for (const DeviceBases* set : sets) {
        if (set->index().drops() && (indices.empty() || indices.back() != &set->index()))
            indices.push_back(&set->index());
    }
    return indices;
}

/// Those that are not on the device are fetched, and stay until the feed's `release`.
std::vector<const std::byte*> locate_bases(const Stream& stream, const BaseSets& sets, std::uint64_t begin,
                                           std::uint64_t end, BaseFeed* feed) {
    std::vector<const std::byte*> bases;
    for (const DeviceBases* set : sets)
        bases.push_back(set->is_on_device(end) ? set->chunk(begin) : feed->fetch(set->host_chunk(begin, end)));
    if (feed != nullptr) feed->hand_over(stream);
    return bases;
}

}  // namespace

std::size_t max_plane_bytes(const BaseSets& sets) { return max_plane_count * bucket_bytes(sets); }

Msm::Msm(Arena& arena, const Device& device, const ScalarKernels& kernels, const std::vector<BaseSets>& uses,
         const Tuning& tuning, std::uint32_t joint)
    : tuning_(tuning),
      field_bits_(kernels.field_bits),
      multiprocessors_(device.multiprocessors),
      joint_(joint),
      capacity_(capacity_for(uses)),
      sorter_(arena, device, kernels, capacity_.lists, tuning),
      filter_(arena, device, capacity_.filtered_lists, capacity_.lists.entries),
      buckets_(arena.plan<std::byte>(capacity_.bucket_bytes)),
      planes_(arena.plan<std::byte>(capacity_.plane_bytes)),
      edge_buffers_{EdgeBuffer(arena, capacity_.edges, capacity_.edge_bytes),
                    EdgeBuffer(arena, capacity_.edges, capacity_.edge_bytes)} {
    MILLRACE_CHECK(tuning.merge_slice >= 2 && tuning.fold_steps >= 1);
}

Msm::Capacity Msm::capacity_for(const std::vector<BaseSets>& uses) const {
    Capacity capacity;
    const auto make_room = [&](const BaseSets& sets, const Windows& windows, std::uint32_t msms) {
        const std::uint64_t scalars = sets.front()->index().scalars();
        const std::uint64_t chunk = std::min<std::uint64_t>(scalars, tuning_.chunk_points);
        raise_to(capacity.lists.scalars, chunk);
        raise_to(capacity.lists.buckets, windows.buckets());
        raise_to(capacity.lists.entries, chunk * windows.digits());
        raise_to(capacity.lists.lists, chunk < scalars && tuning_.sorts_ahead ? 2 : 1);
        raise_to(capacity.filtered_lists, dropping_indices(sets).size());
        raise_to(capacity.bucket_bytes, msms * windows.buckets() * bucket_bytes(sets));
        raise_to(capacity.plane_bytes, max_plane_bytes(sets));
        for (const DeviceBases* set : sets)
            MILLRACE_CHECK(set->index().scalars() == scalars && set->multiples() == windows.multiples);
        for_each_group(sets, [&](const GroupKernels& group, std::size_t, std::uint32_t count) {
            const std::uint32_t edges = count * teams_for(group, chunk * windows.digits(), multiprocessors_, tuning_);
            raise_to(capacity.edges, edges);
            raise_to(capacity.edge_bytes, edges * group.bucket_bytes());
        });
    };
    for (const BaseSets& sets : uses) {
        const std::uint64_t scalars = sets.front()->index().scalars();
        make_room(sets, choose_windows(field_bits_, {scalars, scalars}, tuning_, sets.front()->multiples()), 1);
        if (joint_ > 1 && &sets == uses.data())
            make_room(sets, joint_windows(field_bits_, scalars, joint_, tuning_), joint_);
    }
    return capacity;
}

Windows Msm::enqueue(const Stream& stream, const Scalar* scalars, std::uint64_t wide_scalars, const BaseSets& sets,
                     std::byte* host_planes, BaseFeed* feed, const SortAhead* ahead) const {
    const ScalarCounts counts{sets.front()->index().scalars(), wide_scalars};
    const Windows windows = choose_windows(field_bits_, counts, tuning_, sets.front()->multiples());
    MILLRACE_CHECK(windows.buckets() * bucket_bytes(sets) <= capacity_.bucket_bytes);
    if (counts.total <= tuning_.chunk_points || !tuning_.sorts_ahead) ahead = nullptr;
    if (ahead != nullptr) {
        stream.record(ahead->scalars_ready);
        ahead->stream.follow(ahead->scalars_ready);
    }
    stream.zero(buckets_.data(), windows.buckets() * bucket_bytes(sets));
    for (std::uint64_t begin = 0; begin < counts.total; begin += tuning_.chunk_points) {
        const std::uint64_t end = std::min(begin + tuning_.chunk_points, counts.total);
        const unsigned list = ahead != nullptr ? begin / tuning_.chunk_points % 2 : 0;
        if (ahead != nullptr) ahead->stream.follow(ahead->added[list]);
        const BoundedList sorted = sorter_.sort(ahead != nullptr ? ahead->stream : stream, scalars + begin, end - begin,
                                                windows, max_entries(windows, counts, end - begin), list);
        if (ahead != nullptr) {
            ahead->stream.record(ahead->sorted);
            stream.follow(ahead->sorted);
        }
        add(stream, sorted, {begin, end, locate_bases(stream, sets, begin, end, feed)}, counts, windows, sets,
            buckets_.data());
        if (feed != nullptr) feed->release(stream);
        if (ahead != nullptr) stream.record(ahead->added[list]);
    }
    fold(stream, windows, sets, buckets_.data(), host_planes);
    return windows;
}

Windows Msm::enqueue_jointly(const Stream& stream, const ChunkSource& source,
                             std::span<const std::uint64_t> wide_scalars, const BaseSets& sets, std::byte* host_planes,
                             BaseFeed& feed) const {
    MILLRACE_CHECK(wide_scalars.size() <= joint_);
    const std::uint64_t total = sets.front()->index().scalars();
    const Windows windows = joint_windows(field_bits_, total, joint_, tuning_);
    const std::size_t bytes_each = windows.buckets() * bucket_bytes(sets);
    for (std::uint64_t begin = 0; begin < total; begin += tuning_.chunk_points) {
        Chunk chunk{begin, std::min(begin + tuning_.chunk_points, total), {}};
        for (std::size_t msm = 0; msm < wide_scalars.size(); ++msm) {
            const ScalarCounts counts{total, wide_scalars[msm]};
            const std::uint32_t count = chunk.end - begin;
            const BoundedList sorted = sorter_.sort(stream, source(msm, begin, chunk.end), count, windows,
                                                    max_entries(windows, counts, count));
            std::byte* buckets = buckets_.data() + msm * bytes_each;
            if (begin == 0) stream.zero(buckets, bytes_each);
            if (msm == 0) chunk.bases = locate_bases(stream, sets, begin, chunk.end, &feed);
            add(stream, sorted, chunk, counts, windows, sets, buckets);
        }
        feed.release(stream);
    }
    for (std::size_t msm = 0; msm < wide_scalars.size(); ++msm)
        fold(stream, windows, sets, buckets_.data() + msm * bytes_each,
             host_planes + msm * plane_count(windows) * bucket_bytes(sets));
    return windows;
}

void Msm::add(const Stream& stream, const BoundedList& sorted, const Chunk& chunk, const ScalarCounts& counts,
              const Windows& windows, const BaseSets& sets, std::byte* buckets) const {
    const std::vector<const BaseIndex*> dropping = dropping_indices(sets);
    std::vector<const KeptBases*> tables(dropping.size());
    std::transform(dropping.begin(), dropping.end(), tables.begin(),
                   [&](const BaseIndex* index) { return index->table(chunk.begin); });
    filter_.filter(stream, sorted, tables, windows.multiples);

    for_each_group(sets, [&](const GroupKernels& group, std::size_t first, std::uint32_t count) {
        AccumulateArguments work{
            .min_slice = tuning_.min_slice, .buckets = {buckets, windows.buckets()}, .edges = edge_buffers_[0].edges()};
        buckets += std::size_t{count} * windows.buckets() * group.bucket_bytes();
        for (std::uint32_t set = 0; set < count; ++set) {
            const BaseIndex& index = sets[first + set]->index();
            const std::size_t filtered = std::find(dropping.begin(), dropping.end(), &index) - dropping.begin();
            work.sources[set] = {index.drops() ? filter_.output(filtered) : sorted.list, chunk.bases[first + set]};
            const std::uint64_t kept = index.kept_before(chunk.end) - index.kept_before(chunk.begin);
            raise_to(work.teams, teams_for(group, max_entries(windows, counts, kept), multiprocessors_, tuning_));
        }
        if (work.teams == 0) return;
        stream.launch(group.accumulate, shape_for(group, work.teams, count), work);
        merge_edges(stream, group, count, work.teams, work.teams, work.buckets, work.edges, edge_buffers_[1].edges(),
                    tuning_);
    });
}

void Msm::fold(const Stream& stream, const Windows& windows, const BaseSets& sets, std::byte* buckets,
               std::byte* host_planes) const {
    std::byte* planes = planes_.data();
    for_each_group(sets, [&](const GroupKernels& group, std::size_t, std::uint32_t count) {
        const std::uint32_t all_windows = count * windows.count;
        for (std::uint32_t high = windows.bucket_bits(); high > 0;) {
            const std::uint32_t low = high - ceil_divide(high, ceil_divide(high, tuning_.fold_steps));
            // Wider blocks keep their teams busy through the last steps, as long as enough blocks are left to fill the
            // device.
            const std::uint32_t spare_bits = std::bit_width((all_windows << low) / (16 * multiprocessors_));
            const std::uint32_t column_bits = std::min({spare_bits, low, 5U});
            stream.launch(group.fold, {dim3(1U << (low - column_bits), all_windows), group_block_threads},
                          {buckets, windows.bucket_bits(), high, low, column_bits, planes});
            high = low;
        }
        buckets += (all_windows * group.bucket_bytes()) << windows.bucket_bits();
        planes += all_windows * group.bucket_bytes() * windows.bits;
    });
    stream.download(host_planes, planes_.data(), planes - planes_.data());
}

}  // namespace millrace::cuda
