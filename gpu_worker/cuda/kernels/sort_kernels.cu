#include "gpu_worker/cuda/kernels/sort_kernels.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {
namespace {

/// Gives `use` each index of the range and what `load` gives for it. A thread has four loads in flight, since one
/// would leave most of the memory's bandwidth unused.
template <class Load, class Use>
__device__ __forceinline__ void stream_through(std::uint32_t begin, std::uint32_t end, Load load, Use use) {
    constexpr std::uint32_t in_flight = 4;
    for (std::uint32_t first = begin + threadIdx.x; first < end; first += in_flight * block_threads) {
        decltype(load(0U)) values[in_flight] = {};
        MILLRACE_UNROLL
        for (std::uint32_t i = 0; i < in_flight; ++i) {
            if (first + i * block_threads < end) values[i] = load(first + i * block_threads);
        }
        MILLRACE_UNROLL
        for (std::uint32_t i = 0; i < in_flight; ++i) {
            if (first + i * block_threads < end) use(first + i * block_threads, values[i]);
        }
    }
}

__global__ void __launch_bounds__(block_threads) place_bins(const SortArguments sort) {
    const std::uint32_t share = ceil_divide(sort.bins(), block_threads);
    const std::uint32_t begin = min(threadIdx.x * share, sort.bins()), end = min(begin + share, sort.bins());
    std::uint32_t entries = 0, pieces = 0;
    for (std::uint32_t bin = begin; bin < end; ++bin) {
        entries += sort.bin_sizes[bin];
        pieces += ceil_divide(sort.bin_sizes[bin], sort.piece_entries);
    }
    entries = sum_before_thread(entries, shared_words());
    pieces = sum_before_thread(pieces, shared_words() + block_warps);
    for (std::uint32_t bin = begin; bin < end; ++bin) {
        sort.first_entries[bin] = entries;
        sort.first_pieces[bin] = pieces;
        entries += sort.bin_sizes[bin];
        pieces += ceil_divide(sort.bin_sizes[bin], sort.piece_entries);
    }
    if (threadIdx.x != block_threads - 1) return;
    *sort.list.size = sort.first_entries[sort.bins()] = entries;
    sort.first_pieces[sort.bins()] = pieces;
}

/// A block writes to only one window's bins, so the sectors that it is filling stay in the L2 cache.
__global__ void __launch_bounds__(block_threads) scatter_to_bins(const SortArguments sort) {
    std::uint32_t* next_places = shared_words();
    for (std::uint32_t own = threadIdx.x; own < sort.window_bins(); own += block_threads) {
        const std::uint32_t bin = blockIdx.y * sort.window_bins() + own;
        next_places[own] = sort.first_entries[bin] + sort.stretch_offsets[blockIdx.x * sort.bins() + bin];
    }
    __syncthreads();

    const std::uint32_t begin = blockIdx.x * sort.stretch_scalars;
    for (std::uint32_t multiple = 0; multiple < sort.windows.multiples; ++multiple) {
        const std::uint32_t row = multiple * sort.windows.count + blockIdx.y;
        const std::uint32_t* digits = sort.digits + std::uint64_t{row} * sort.count;
        stream_through(
            begin, min(begin + sort.stretch_scalars, sort.count),
            [&](std::uint32_t index) { return row < sort.depths[index / warp_size] ? digits[index] : 0U; },
            [&](std::uint32_t index, std::uint32_t digit) {
                if (digit == 0) return;
                const std::uint32_t bucket = digit / 2 - 1;
                const std::uint32_t place = atomicAdd(next_places + (bucket >> sort.fine_bits), 1U);
                sort.fines[place] = static_cast<std::uint16_t>(bucket & ((1U << sort.fine_bits) - 1));
                sort.terms[place] = 2 * (index * sort.windows.multiples + multiple) + digit % 2;
            });
    }
}

/// The part of a bin that this thread block sorts.
struct Piece {
    std::uint32_t bin = 0, begin, end;

    static __device__ __forceinline__ bool exists(const SortArguments& sort) {
        return blockIdx.x < sort.first_pieces[sort.bins()];
    }

    __device__ __forceinline__ explicit Piece(const SortArguments& sort) {
        // An empty bin has no piece, so this is the last bin that starts no later.
        for (std::uint32_t left = sort.bins(); left > 1; left -= left / 2) {
            if (sort.first_pieces[bin + left / 2] <= blockIdx.x) bin += left / 2;
        }
        begin = sort.first_entries[bin] + (blockIdx.x - sort.first_pieces[bin]) * sort.piece_entries;
        end = min(begin + sort.piece_entries, sort.first_entries[bin + 1]);
    }
};

__global__ void __launch_bounds__(block_threads) count_buckets(const SortArguments sort) {
    if (!Piece::exists(sort)) return;
    const Piece piece(sort);
    const std::uint32_t buckets = 1U << sort.fine_bits;
    std::uint32_t* counters = shared_words();
    for (std::uint32_t fine = threadIdx.x; fine < buckets; fine += block_threads) counters[fine] = 0;
    __syncthreads();
    stream_through(
        piece.begin, piece.end, [&](std::uint32_t place) { return sort.fines[place]; },
        [&](std::uint32_t, std::uint16_t fine) { atomicAdd(counters + fine, 1U); });
    __syncthreads();
    for (std::uint32_t fine = threadIdx.x; fine < buckets; fine += block_threads)
        sort.piece_counts[blockIdx.x * buckets + fine] = counters[fine];
}

/// A bucket's entries must be together, but buckets may come in any order. So each thread's buckets follow one another.
__global__ void __launch_bounds__(block_threads) scatter_to_buckets(const SortArguments sort) {
    if (!Piece::exists(sort)) return;
    const Piece piece(sort);
    const std::uint32_t buckets = 1U << sort.fine_bits;
    std::uint32_t* next_places = shared_words();
    std::uint32_t entries = 0;
    for (std::uint32_t fine = threadIdx.x; fine < buckets; fine += block_threads) {
        for (std::uint32_t other = sort.first_pieces[piece.bin]; other < sort.first_pieces[piece.bin + 1]; ++other) {
            if (other == blockIdx.x) next_places[fine] = entries;
            entries += sort.piece_counts[other * buckets + fine];
        }
    }
    const std::uint32_t first = sort.first_entries[piece.bin] + sum_before_thread(entries, next_places + buckets);
    for (std::uint32_t fine = threadIdx.x; fine < buckets; fine += block_threads) next_places[fine] += first;
    __syncthreads();
    stream_through(
        piece.begin, piece.end,
        [&](std::uint32_t place) {
            return Entry{sort.fines[place], sort.terms[place]};
        },
        [&](std::uint32_t, const Entry entry) {
            sort.list.entries[atomicAdd(next_places + entry.bucket, 1U)] = {piece.bin * buckets + entry.bucket,
                                                                            entry.term};
        });
}

}  // namespace

const SortKernels& sort_kernels() {
    static const SortKernels kernels{{place_bins, "place_bins"},
                                     {scatter_to_bins, "scatter_to_bins"},
                                     {count_buckets, "count_buckets"},
                                     {scatter_to_buckets, "scatter_to_buckets"}};
    return kernels;
}

}  // namespace millrace::cuda
