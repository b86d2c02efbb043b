#include "gpu_worker/cuda/sorter.hpp"

#include <algorithm>
#include "common/base/check.hpp"
#include "gpu_worker/cuda/group_launch.hpp"

namespace millrace::cuda {
namespace {

/// A piece has a counter for each bucket of its bin, which it must be worth.
constexpr std::uint32_t min_piece_entries_per_bucket = 8;

}  // namespace

SortShape::SortShape(std::uint32_t count, const Windows& windows, std::uint32_t max_size, std::uint32_t full_grid,
                     const Tuning& tuning)
    : arguments{.count = count,
                .windows = windows,
                .stretch_scalars = std::max(ceil_divide(count, full_grid * warp_size) * warp_size, block_threads)},
      stretches(ceil_divide(count, arguments.stretch_scalars)) {
    const std::uint32_t most_bins = std::min(max_size / tuning.sort_bin_entries, tuning.sort_bins);
    while (arguments.bins() > most_bins && arguments.fine_bits < std::min(windows.bucket_bits(), max_fine_bits))
        ++arguments.fine_bits;
    const std::uint32_t filling_entries = std::max(max_size / full_grid, 4 * block_threads);
    arguments.piece_entries = std::max(std::min(filling_entries, tuning.sort_piece_entries),
                                       min_piece_entries_per_bucket << arguments.fine_bits);
    most_pieces = arguments.bins() + max_size / arguments.piece_entries;
}

Sorter::Sorter(Arena& arena, const Device& device, const ScalarKernels& kernels, const Capacity& capacity,
               const Tuning& tuning)
    : kernels_(kernels),
      capacity_(capacity),
      tuning_(tuning),
      full_grid_(full_grid(device)),
      // A window has at least one bin, and a bin at most 2^max_fine_bits buckets.
      max_bins_(std::min(capacity.buckets,
                         std::max({tuning.sort_bins, kernels.field_bits, capacity.buckets >> max_fine_bits}))),
      max_offsets_(std::min(ceil_divide(capacity.scalars, block_threads), full_grid_) * max_bins_),
      depths_(arena.plan<std::uint8_t>(ceil_divide(capacity.scalars, warp_size))),
      bin_sizes_(arena.plan<std::uint32_t>(max_bins_)),
      stretch_offsets_(arena.plan<std::uint32_t>(max_offsets_)),
      first_entries_(arena.plan<std::uint32_t>(max_bins_ + 1)),
      first_pieces_(arena.plan<std::uint32_t>(max_bins_ + 1)),
      fines_(arena.plan<std::uint16_t>(capacity.entries)),
      terms_(arena.plan<std::uint32_t>(capacity.entries)),
      piece_counts_(arena.plan<std::uint32_t>(capacity.buckets + capacity.entries / min_piece_entries_per_bucket)),
      sizes_(arena.plan<std::uint32_t>(capacity.lists)) {
    // Kernels index lists with 32 bits, and round their sizes up.
    MILLRACE_CHECK(capacity.entries < std::uint64_t{1} << 31 && tuning.sort_bins <= 8192 &&
                   tuning.sort_bin_entries > 0);
    for (unsigned list = 0; list < capacity.lists; ++list) lists_.push_back(arena.plan<Entry>(capacity.entries));
}

BoundedList Sorter::sort(const Stream& stream, const Scalar* scalars, std::uint32_t count, const Windows& windows,
                         std::uint64_t max_size, unsigned list) const {
    MILLRACE_CHECK(count <= capacity_.scalars && windows.buckets() <= capacity_.buckets);
    MILLRACE_CHECK(max_size <= capacity_.entries && std::uint64_t{count} * windows.digits() <= 2 * capacity_.entries);
    const SortShape shape(count, windows, max_size, full_grid_, tuning_);
    SortArguments sort = shape.arguments;
    MILLRACE_CHECK(sort.bins() <= max_bins_ && shape.stretches * sort.bins() <= max_offsets_);
    sort.scalars = scalars;
    sort.list = {lists_.at(list).data(), sizes_.data() + list};
    sort.digits = reinterpret_cast<std::uint32_t*>(sort.list.entries);
    sort.depths = depths_.data();
    sort.bin_sizes = bin_sizes_.data();
    sort.stretch_offsets = stretch_offsets_.data();
    sort.first_entries = first_entries_.data();
    sort.first_pieces = first_pieces_.data();
    sort.fines = fines_.data();
    sort.terms = terms_.data();
    sort.piece_counts = piece_counts_.data();

    const auto launch = [&](const Kernel<SortArguments>& kernel, dim3 blocks, std::uint32_t shared_words) {
        stream.launch(kernel, {blocks, block_threads, shared_words * sizeof(std::uint32_t)}, sort);
    };
    stream.zero(sort.bin_sizes, sort.bins() * sizeof(std::uint32_t));
    launch(kernels_.take_digits, dim3(shape.stretches), sort.bins());
    launch(sort_kernels().place_bins, dim3(1), 2 * block_warps);
    launch(sort_kernels().scatter_to_bins, dim3(shape.stretches, windows.count), sort.window_bins());
    launch(sort_kernels().count_buckets, dim3(shape.most_pieces), 1U << sort.fine_bits);
    launch(sort_kernels().scatter_to_buckets, dim3(shape.most_pieces), (1U << sort.fine_bits) + block_warps);
    return {sort.list, static_cast<std::uint32_t>(max_size)};
}

}  // namespace millrace::cuda
