#pragma once

#include <array>

#include "gpu_worker/cuda/edge_buffer.hpp"
#include "gpu_worker/cuda/kernels/batch_kernels.hpp"
#include "gpu_worker/cuda/setup_tables.hpp"
#include "gpu_worker/cuda/sorter.hpp"

namespace millrace::cuda {

struct BatchCapacity {
    std::uint32_t buckets = 0;
    std::uint64_t entries = 0;
};

/// What all of a batch's polynomials come to.
struct BatchTotals {
    std::uint32_t buckets = 0;
    /// At most.
    std::uint64_t entries = 0;
    std::uint32_t row_bits = 0;
    std::uint32_t rows = 0;
};

/// The working memory of batches that run one after another on a stream, and their launches. A batch is one MSM, in
/// which each polynomial has buckets of its own. Every chunk takes the same launches, and so does every ending.
class BatchMsm {
public:
    /// Makes room for any batch whose chunks have at most `chunk_places`. `tables` must outlive it.
    BatchMsm(Arena& arena, const Device& device, CurveId curve, const SetupTables& tables, std::uint64_t chunk_places,
             const Tuning& tuning);

    /// Completes tasks that have their lengths.
    [[nodiscard]] BatchTotals assign(std::span<PolynomialTask> tasks) const;

    /// Call these in order: `sort` and `add` for each chunk. Only `sort` reads the chunk's scalars.
    void begin(const Stream& stream, const BatchTotals& totals) const;
    [[nodiscard]] BoundedList sort(const Stream& stream, const BatchTotals& totals,
                                   const BatchDigitArguments& chunk) const;
    void add(const Stream& stream, const BoundedList& list, const std::byte* bases) const;
    /// A sum for each polynomial arrives in `host_sums`, which is pinned.
    void finish(const Stream& stream, const BatchTotals& totals, const PolynomialTasks& polynomials,
                std::byte* host_sums) const;

private:
    [[nodiscard]] Edges edges(std::size_t side) const { return edge_buffers_[side].edges(); }
    /// Adds the first `count` of `edges(0)` to `buckets`.
    void merge(const Stream& stream, std::uint32_t count, std::byte* buckets) const;

    Tuning tuning_;
    const SetupTables& tables_;
    const GroupKernels& group_;
    const BatchKernels& kernels_;
    std::uint32_t multiprocessors_;
    /// How many rows keep the device busy. More would only repeat the work that each has besides its buckets.
    std::uint32_t busy_rows_;
    BatchCapacity capacity_;
    std::uint32_t max_edges_;
    /// The sorted list's size, then a counter for each bucket.
    DeviceArray<std::uint32_t> counters_;
    DeviceArray<Entry> entries_;
    DeviceArray<std::byte> buckets_;
    DeviceArray<std::byte> sums_;
    std::array<EdgeBuffer, 2> edge_buffers_;
};

}  // namespace millrace::cuda
