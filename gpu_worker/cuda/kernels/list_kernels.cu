#include "gpu_worker/cuda/kernels/list_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {
namespace {

/// A bucket's entries must be together, but buckets may come in any order, so no scan over the grid is needed.
__global__ void __launch_bounds__(block_threads) place_buckets(const PlaceArguments arguments) {
    const std::uint32_t first = grid_thread() / warp_size * warp_size * counters_per_thread + lane();
    std::uint32_t sizes[counters_per_thread];
    std::uint32_t total = 0;
    MILLRACE_UNROLL
    for (std::uint32_t i = 0; i < counters_per_thread; ++i) {
        const std::uint32_t bucket = first + i * warp_size;
        sizes[i] = bucket < arguments.buckets ? arguments.counters[bucket] : 0;
        total += sizes[i];
    }
    if (!any_lane(total > 0)) return;

    const std::uint32_t through = warp_prefix_sum(total);
    const std::uint32_t warp_total = __shfl_sync(whole_warp, through, warp_size - 1);
    std::uint32_t place = warp_reserve(arguments.list_size, warp_total) + through - total;
    MILLRACE_UNROLL
    for (std::uint32_t i = 0; i < counters_per_thread; ++i) {
        if (sizes[i] > 0) arguments.counters[first + i * warp_size] = place;
        place += sizes[i];
    }
}

/// The part of the input that a warp filters.
struct Stretch {
    std::uint32_t begin, end;

    __device__ __forceinline__ explicit Stretch(std::uint32_t list_size) {
        const std::uint32_t length = ceil_divide(list_size, gridDim.x * block_threads) * warp_size;
        begin = min(grid_thread() / warp_size * length, list_size);
        end = min(begin + length, list_size);
    }
};

/// The entry with its base's new index, or with `no_bucket` if the base is dropped.
__device__ __forceinline__ Entry renumbered(const Entry entry, const FilterArguments& filter) {
    const std::uint32_t terms_per_base = 2 * filter.multiples;
    const std::uint32_t base = entry.term / terms_per_base;
    const KeptBases word = filter.targets[blockIdx.y].kept[base / 32];
    if ((word.mask >> base % 32 & 1) == 0) return {no_bucket, 0};
    const std::uint32_t dropped = base - word.before - count_below(word.mask, base % 32);
    return {entry.bucket, entry.term - dropped * terms_per_base};
}

__global__ void __launch_bounds__(block_threads) count_kept(const __grid_constant__ FilterArguments filter) {
    const Stretch stretch(*filter.input.size);
    std::uint32_t count = 0;
    for (std::uint32_t i = stretch.begin + lane(); i < stretch.end; i += warp_size) {
        count += renumbered(filter.input.entries[i], filter).bucket != no_bucket;
    }
    count = warp_sum(count);
    if (lane() == 0) filter.targets[blockIdx.y].warp_counts[grid_thread() / warp_size] = count;
}

__global__ void __launch_bounds__(block_threads) copy_kept(const __grid_constant__ FilterArguments filter) {
    const Stretch stretch(*filter.input.size);
    std::uint32_t place = 0;
    for (std::uint32_t warp = lane(); warp < grid_thread() / warp_size; warp += warp_size)
        place += filter.targets[blockIdx.y].warp_counts[warp];
    place = warp_sum(place);

    for (std::uint32_t first = stretch.begin; first < stretch.end; first += warp_size) {
        Entry entry{no_bucket, 0};
        if (first + lane() < stretch.end) entry = renumbered(filter.input.entries[first + lane()], filter);
        const std::uint32_t keepers = lanes_where(entry.bucket != no_bucket);
        if (entry.bucket != no_bucket)
            filter.targets[blockIdx.y].output.entries[place + count_below(keepers, lane())] = entry;
        place += __popc(keepers);
    }
    if (grid_thread() + 1 == gridDim.x * block_threads) *filter.targets[blockIdx.y].output.size = place;
}

}  // namespace

const ListKernels& list_kernels() {
    static const ListKernels kernels{
        {place_buckets, "place_buckets"}, {count_kept, "count_kept"}, {copy_kept, "copy_kept"}};
    return kernels;
}

}  // namespace millrace::cuda
