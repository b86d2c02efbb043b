#include "gpu_worker/cuda/sorter.hpp"

#include <algorithm>

namespace millrace::cuda {
namespace {

/// 1536 threads, which a multiprocessor holds on every architecture since sm_80.
constexpr std::uint32_t blocks_per_multiprocessor = 6;

}  // namespace

Sorter::Sorter(Arena& arena, const Device& device, const ScalarKernels& kernels, const Capacity& capacity,
               const Tuning& tuning)
    : kernels_(kernels),
      capacity_(capacity),
      group_buckets_(tuning.sort_group_buckets),
      full_grid_(device.multiprocessors * blocks_per_multiprocessor),
      counters_(arena.plan<std::uint32_t>(1 + capacity.buckets)),
      entries_(arena.plan<Entry>(capacity.entries)),
      filter_counts_(arena.plan<std::uint32_t>(1 + full_grid_ * block_warps)),
      filtered_entries_(arena.plan<Entry>(capacity.filtered_entries)) {
    // Kernels index lists with 32 bits, and round their sizes up.
    MILLRACE_CHECK(capacity.entries < std::uint64_t{1} << 31);
}

template <class Kernels, class Arguments>
BoundedList Sorter::count_and_scatter(const Stream& stream, const Kernels& kernels, const LaunchShape& shape,
                                      Arguments digits, std::uint32_t buckets, std::uint64_t max_size) const {
    MILLRACE_CHECK(buckets <= capacity_.buckets && max_size <= capacity_.entries);
    const BucketList list{entries_.data(), counters_.data()};
    digits.counters = counters_.data() + 1;
    digits.entries = list.entries;

    stream.zero(counters_.data(), (1 + buckets) * sizeof(std::uint32_t));
    stream.launch(kernels.count_digits, shape, digits);
    stream.launch(list_kernels().place_buckets, {dim3(ceil_divide(buckets, counters_per_thread * block_threads))},
                  {digits.counters, buckets, list.size});
    stream.launch(kernels.scatter_digits, shape, digits);
    return {list, static_cast<std::uint32_t>(max_size)};
}

BoundedList Sorter::sort(const Stream& stream, const Scalar* scalars, std::uint32_t count, const Windows& windows,
                         std::uint64_t max_size) const {
    const DigitArguments digits{.scalars = scalars,
                                .count = count,
                                .rounds = std::clamp(count / (2 * full_grid_ * block_threads), 1U, max_digit_rounds),
                                .windows = windows,
                                .group_windows = std::max(group_buckets_ >> windows.bucket_bits(), 1U)};
    const LaunchShape shape{
        dim3(ceil_divide(count, digits.rounds * block_threads), ceil_divide(windows.count, digits.group_windows))};
    return count_and_scatter(stream, kernels_, shape, digits, windows.buckets(), max_size);
}

BoundedList Sorter::sort_batch(const Stream& stream, const BatchKernels& kernels, BatchDigitArguments digits,
                               std::uint32_t buckets, std::uint64_t max_size) const {
    return count_and_scatter(stream, kernels, {dim3(ceil_divide(digits.count, block_threads))}, digits, buckets,
                             max_size);
}

BoundedList Sorter::filter(const Stream& stream, const BoundedList& input, const KeptBases* kept,
                           std::uint32_t multiples, std::uint64_t max_size) const {
    MILLRACE_CHECK(max_size <= capacity_.filtered_entries);
    const FilterArguments arguments{
        input.list, kept, multiples, filter_counts_.data() + 1, {filtered_entries_.data(), filter_counts_.data()}};
    const LaunchShape shape{dim3(std::min(ceil_divide(input.max_size, 4 * block_threads), full_grid_))};
    stream.launch(list_kernels().count_kept, shape, arguments);
    stream.launch(list_kernels().copy_kept, shape, arguments);
    return {arguments.output, static_cast<std::uint32_t>(max_size)};
}

}  // namespace millrace::cuda
