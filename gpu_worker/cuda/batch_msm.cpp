#include "gpu_worker/cuda/batch_msm.hpp"

#include <cmath>

#include "gpu_worker/cuda/group_launch.hpp"

namespace millrace::cuda {
namespace {

std::uint64_t most_for_any_batch(const SetupTables& tables, const Tuning& tuning, const SetupTables::Need& need) {
    return std::max(tables.most_for_one(need), tables.most_for_several(tuning.batch_limit, need));
}

Sorter::Capacity list_capacity(const SetupTables& tables, std::uint64_t chunk_places, const Tuning& tuning) {
    const std::uint64_t buckets =
        most_for_any_batch(tables, tuning, [](const Windows& windows, std::uint64_t) { return windows.buckets(); });
    const std::uint64_t of_several = tables.most_for_several(
        tuning.batch_limit, [](const Windows& windows, std::uint64_t length) { return length * windows.digits(); });
    const std::uint64_t of_one = tables.most_for_one([&](const Windows& windows, std::uint64_t length) {
        return std::min(length, chunk_places) * windows.digits();
    });
    return {.buckets = static_cast<std::uint32_t>(buckets), .entries = std::max(of_several, of_one)};
}

EdgeBuffer plan_edges(Arena& arena, const GroupKernels& group, std::uint32_t count) {
    return {arena, count, count * group.bucket_bytes()};
}

}  // namespace

BatchMsm::BatchMsm(Arena& arena, const Device& device, CurveId curve, const SetupTables& tables,
                   std::uint64_t chunk_places, const Tuning& tuning)
    : tuning_(tuning),
      tables_(tables),
      group_(g1_kernels(curve)),
      kernels_(batch_kernels(curve)),
      multiprocessors_(device.multiprocessors),
      busy_rows_(2 * multiprocessors_ * group_block_threads),
      capacity_(list_capacity(tables, chunk_places, tuning)),
      max_edges_(std::max<std::uint64_t>(
          teams_for(group_, capacity_.entries, multiprocessors_, tuning),
          busy_rows_ +
              most_for_any_batch(tables, tuning, [](const Windows& windows, std::uint64_t) { return windows.count; }))),
      sorter_(arena, device, scalar_kernels(curve), capacity_, tuning),
      buckets_(arena.plan<std::byte>(capacity_.buckets * group_.bucket_bytes())),
      sums_(arena.plan<std::byte>(tuning.batch_limit.polynomials * group_.bucket_bytes())),
      edge_buffers_{plan_edges(arena, group_, max_edges_), plan_edges(arena, group_, ceil_divide(max_edges_, 2U))} {
    MILLRACE_CHECK(tuning.merge_slice >= 2);
}

BatchTotals BatchMsm::assign(std::span<PolynomialTask> tasks) const {
    BatchTotals totals;
    for (PolynomialTask& task : tasks) {
        MILLRACE_CHECK(task.length > 0 && task.length <= tables_.points());
        const SetupTables::Cut& cut = tables_.cut(task.length);
        task.windows = cut.windows;
        task.first_base = cut.first_base;
        task.first_bucket = totals.buckets;
        totals.buckets += cut.windows.buckets();
        totals.entries += std::uint64_t{task.length} * cut.windows.digits();
    }
    while (busy_rows_ << totals.row_bits < totals.buckets) ++totals.row_bits;
    for (PolynomialTask& task : tasks) {
        task.first_row = totals.rows;
        totals.rows += task.windows.buckets() >> row_bits_of(task.windows, totals.row_bits);
    }
    MILLRACE_CHECK(totals.buckets <= capacity_.buckets && totals.rows <= max_edges_);
    MILLRACE_CHECK(tasks.size() == 1 || totals.entries <= capacity_.entries);
    return totals;
}

void BatchMsm::begin(const Stream& stream, const BatchTotals& totals) const {
    stream.zero(buckets_.data(), totals.buckets * group_.bucket_bytes());
}

BoundedList BatchMsm::sort(const Stream& stream, const BatchTotals& totals, const BatchDigitArguments& chunk) const {
    return sorter_.sort_batch(stream, kernels_, chunk, totals.buckets, std::min(totals.entries, capacity_.entries));
}

void BatchMsm::add(const Stream& stream, const BoundedList& list, const std::byte* bases) const {
    const std::uint32_t teams = teams_for(group_, list.max_size, multiprocessors_, tuning_);
    stream.launch(group_.accumulate, shape_for(group_, teams),
                  {list.list, bases, teams, tuning_.min_slice, buckets_.data(), edges(0)});
    merge(stream, teams, buckets_.data());
}

void BatchMsm::finish(const Stream& stream, const BatchTotals& totals, const PolynomialTasks& polynomials,
                      std::byte* host_sums) const {
    const std::size_t sum_bytes = polynomials.count * group_.bucket_bytes();
    stream.zero(sums_.data(), sum_bytes);
    stream.launch(kernels_.weigh_rows, shape_for(group_, totals.rows),
                  {polynomials, totals.rows, totals.row_bits, buckets_.data(), edges(0)});
    merge(stream, totals.rows, sums_.data());
    stream.download(host_sums, sums_.data(), sum_bytes);
}

/// Always takes the levels that the most edges would. With fewer edges its slices are shorter, and so sooner done.
void BatchMsm::merge(const Stream& stream, std::uint32_t count, std::byte* buckets) const {
    std::uint32_t levels = 1;
    for (std::uint64_t reach = tuning_.merge_slice; reach < max_edges_; reach *= tuning_.merge_slice) ++levels;
    for (std::uint32_t level = 0; level < levels; ++level) {
        std::uint32_t slice = 2;
        while (std::pow(slice, levels - level) < count) ++slice;
        const std::uint32_t teams = ceil_divide(count, slice);
        stream.launch(group_.merge, shape_for(group_, teams),
                      {edges(level % 2), count, slice, buckets, edges(1 - level % 2)});
        count = teams;
    }
    // The first team never leaves an edge.
    MILLRACE_CHECK(count == 1);
}

}  // namespace millrace::cuda
