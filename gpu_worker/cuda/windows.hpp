#pragma once

#include "common/algebra/point.hpp"
#include "gpu_worker/cuda/kernels/bucket_list.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// What the host knows of an MSM's scalars without reading them.
struct ScalarCounts {
    std::uint64_t total;
    /// At most this many are more than 127 in magnitude.
    std::uint64_t wide;
};

/// The doublings from one precomputed multiple of a base to the next.
constexpr std::uint32_t piece_bits(std::uint32_t field_bits, std::uint32_t multiples) {
    return (field_bits + multiples - 1) / multiples;
}

/// The fewest windows of at most `max_bits` bits.
Windows split_into_windows(std::uint32_t field_bits, std::uint32_t max_bits, std::uint32_t multiples = 1);

/// An MSM's work, in halves of a mixed addition.
std::uint64_t cost(const Windows& windows, const ScalarCounts& scalars,
                   std::uint32_t bucket_cost = Tuning().bucket_cost);

/// The most list entries that any `count` of the scalars can make.
std::uint64_t max_entries(const Windows& windows, const ScalarCounts& scalars, std::uint64_t count);

/// The cheapest windows among those that need no more memory than they would if every scalar were wide.
Windows choose_windows(std::uint32_t field_bits, const ScalarCounts& scalars, const Tuning& tuning,
                       std::uint32_t multiples = 1);

/// For so many MSMs side by side, whose buckets together should take no more memory than those of one dense MSM.
Windows joint_windows(std::uint32_t field_bits, std::uint64_t scalars, std::uint32_t msms, const Tuning& tuning);

/// The device gives each window's sum, then for each bit of a bucket's index the sum of the buckets that have it.
constexpr std::uint32_t plane_count(const Windows& windows) { return windows.count * windows.bits; }
inline constexpr std::uint32_t max_plane_count = 256 + 24;

/// An MSM's result from its planes: a doubling and an addition for each bit, which one core does sooner than a GPU.
template <class F>
Xyzz<F> combine_planes(const Windows& windows, const Xyzz<F>* planes);

}  // namespace millrace::cuda
