#pragma once

#include <cstdint>
#include <optional>

#include "gpu_worker/backend/backend.hpp"

namespace millrace::cuda {

/// Where a key's bases are, fastest first. What is streamed stays in pinned host memory.
enum class Placement : std::uint8_t { precomputed, resident, b1_streamed, witness_streamed, all_streamed };

/// The sizes that shape the device's work. None changes a result; tests shrink them so that tiny inputs reach every
/// path.
struct Tuning {
    /// The log of the elements that an NTT pass holds in shared memory, and so its most stages: from 1 to 11.
    std::uint32_t ntt_tile_bits = 11;
    /// The log of the fewest adjacent elements that a pass reads together. Four fill a line of the cache.
    std::uint32_t ntt_column_bits = 2;
    /// The log of the largest table of the root's powers worth keeping to save a product for each element.
    std::uint32_t ntt_table_bits = 18;

    /// The widths that an MSM chooses from, between 2 and 24. From 8 on, a packed value is one digit.
    std::uint32_t min_window_bits = 8;
    std::uint32_t max_window_bits = 20;
    /// What a bucket costs, in halves of an entry's addition, which decides the width for each size of MSM. Folding
    /// takes two full additions for each bucket, and clearing it a little more.
    std::uint32_t bucket_cost = 7;
    /// How many points are sorted and added at a time; a multiple of 32.
    std::uint32_t chunk_points = 1U << 24;
    /// The sort's first level aims for bins of this many entries, but has at most `sort_bins`, which is up to 8,192.
    std::uint32_t sort_bin_entries = 1U << 13;
    std::uint32_t sort_bins = 1U << 12;
    /// The most entries that a thread block takes in the sort's second level, unless its bin has very many buckets.
    std::uint32_t sort_piece_entries = 1U << 16;
    /// Whether the next chunk is sorted, on another stream, while one is added.
    bool sorts_ahead = true;
    /// Bases at infinity are dropped if they are at least this share. Filtering costs about as much as it then saves.
    std::uint32_t drop_percent = 12;

    /// How many times over the additions fill the device.
    std::uint32_t waves = 2;
    /// The fewest entries that a team adds.
    std::uint32_t min_slice = 8;
    /// How many edges a team merges; at least 2.
    std::uint32_t merge_slice = 4;
    /// The most steps of folding that one launch takes.
    std::uint32_t fold_steps = 8;

    /// How many of a key's points are gathered for one copy to the device.
    std::uint32_t upload_points = 1U << 16;

    /// Forces one, whatever would fit.
    std::optional<Placement> placement = std::nullopt;
    /// With a forced placement, how many bytes of its streamed bases are kept on the device all the same.
    std::uint64_t kept_bytes = 0;
    /// What a streamed key leaves free for small ones, so that their critical jobs need not wait for it to leave.
    std::uint64_t spare_bytes = std::uint64_t{1} << 30;
    /// How many witnesses one pass over streamed bases serves: from 1 to 16.
    std::uint32_t joint_witnesses = 10;
    /// If not 0, keys are planned as if the device had only this much memory.
    std::uint64_t device_bytes = 0;
    /// The first step of economy to try (see `MemoryPlan`).
    std::uint32_t min_economy = 0;
    /// The most multiples of a base that are stored, itself included: from 1 to 16.
    std::uint32_t max_multiples = 16;
    /// The largest staging buffer. A partition that does not fit one goes up in pieces.
    std::uint64_t staging_bytes = std::uint64_t{3} << 30;
    /// Up to this many rows and wires, one partition leaves much of a device idle, so several run side by side.
    std::uint64_t small_key_size = 1U << 19;
    /// Whether such a partition's kernels are launched as one graph.
    bool uses_graphs = true;

    /// The most multiples of a KZG setup's base, up to 64. With a `max_multiples` of 1, only short tables have any.
    std::uint32_t max_setup_multiples = 40;
    /// Up to this many points, a table takes so little memory and time that it always has the multiples that pay.
    std::uint32_t short_table_points = 1U << 12;
    /// How many of a batch's scalars are uploaded, sorted and added at a time.
    std::uint32_t batch_chunk_scalars = 1U << 22;
    /// The largest batch of several polynomials that a setup has memory for.
    BatchSize batch_limit = full_batch;
};

std::unique_ptr<Backend> make_tuned_backend(const std::string& uuid, const Tuning& tuning);

}  // namespace millrace::cuda
