#include "gpu_worker/cuda/batch_msm.hpp"

#include "gpu_worker/cuda/group_launch.hpp"
#include "gpu_worker/cuda/kernels/list_kernels.hpp"

namespace millrace::cuda {
namespace {

std::uint64_t most_for_any_batch(const SetupTables& tables, const Tuning& tuning, const SetupTables::Need& need) {
    return std::max(tables.most_for_one(need), tables.most_for_several(tuning.batch_limit, need));
}

BatchCapacity list_capacity(const SetupTables& tables, std::uint64_t chunk_places, const Tuning& tuning) {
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
      counters_(arena.plan<std::uint32_t>(1 + capacity_.buckets)),
      entries_(arena.plan<Entry>(capacity_.entries)),
      buckets_(arena.plan<std::byte>(capacity_.buckets * group_.bucket_bytes())),
      sums_(arena.plan<std::byte>(tuning.batch_limit.polynomials * group_.bucket_bytes())),
      edge_buffers_{plan_edges(arena, group_, max_edges_), plan_edges(arena, group_, ceil_divide(max_edges_, 2U))} {
    MILLRACE_CHECK(tuning.merge_slice >= 2 && capacity_.entries < std::uint64_t{1} << 31);
}

BatchTotals BatchMsm::assign(std::span<PolynomialTask> tasks) const {
    BatchTotals totals;
    for (PolynomialTask& task : tasks) {
        MILLRACE_CHECK(task.length > 0 && task.length <= tables_.points());
        const SetupTables::Cut& cut = tables_.cut(task.length);
        task.windows = cut.windows;
        task.first_base = tables_.first_base(cut, &task - tasks.data());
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

/// A counting sort. Each polynomial has windows of its own, and neighbouring scalars share few buckets, which stay in
/// the cache.
BoundedList BatchMsm::sort(const Stream& stream, const BatchTotals& totals, const BatchDigitArguments& chunk) const {
    BatchDigitArguments digits = chunk;
    digits.counters = counters_.data() + 1;
    digits.entries = entries_.data();
    const LaunchShape shape{dim3(ceil_divide(digits.count, block_threads))};
    stream.zero(counters_.data(), (1 + totals.buckets) * sizeof(std::uint32_t));
    stream.launch(kernels_.count_digits, shape, digits);
    stream.launch(list_kernels().place_buckets,
                  {dim3(ceil_divide(totals.buckets, counters_per_thread * block_threads))},
                  {digits.counters, totals.buckets, counters_.data()});
    stream.launch(kernels_.scatter_digits, shape, digits);
    return {{entries_.data(), counters_.data()},
            static_cast<std::uint32_t>(std::min(totals.entries, capacity_.entries))};
}

void BatchMsm::add(const Stream& stream, const BoundedList& list, const std::byte* bases) const {
    const std::uint32_t teams = teams_for(group_, list.max_size, multiprocessors_, tuning_);
    stream.launch(group_.accumulate, shape_for(group_, teams),
                  {{{list.list, bases}}, teams, tuning_.min_slice, {buckets_.data(), 0}, edges(0)});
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

void BatchMsm::merge(const Stream& stream, std::uint32_t count, std::byte* buckets) const {
    merge_edges(stream, group_, 1, count, max_edges_, {buckets, 0}, edges(0), edges(1), tuning_);
}

}  // namespace millrace::cuda
