#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/batch_kernels.hpp"
#include "gpu_worker/cuda/kernels/digits.cuh"
#include "gpu_worker/cuda/kernels/point_sum.cuh"
#include "gpu_worker/cuda/kernels/warp.cuh"

namespace millrace::cuda {
namespace {

/// The last polynomial whose `first` is at most `position`.
template <std::uint32_t PolynomialTask::*first>
__device__ __forceinline__ std::uint32_t find_polynomial(const PolynomialTasks& polynomials, std::uint32_t position) {
    std::uint32_t found = 0;
    for (std::uint32_t left = polynomials.count; left > 1; left -= left / 2) {
        if (polynomials.tasks[found + left / 2].*first <= position) found += left / 2;
    }
    return found;
}

enum class SortPass : std::uint8_t { count, scatter };

/// Lanes that want one bucket share an atomic, so a repeated scalar does not queue on its counters.
template <SortPass pass>
__device__ __forceinline__ void enter_digit(const BatchDigitArguments& sort, std::uint32_t first_bucket,
                                            std::int32_t digit, std::uint32_t index) {
    const std::uint32_t magnitude = digit < 0 ? -digit : digit;
    const std::uint32_t bucket = digit == 0 ? no_bucket : first_bucket + magnitude - 1;
    const std::uint32_t peers = __match_any_sync(whole_warp, bucket);
    const std::uint32_t rank = count_below(peers, lane());
    std::uint32_t place = 0;
    if (digit != 0 && rank == 0) place = atomicAdd(sort.counters + bucket, static_cast<std::uint32_t>(__popc(peers)));
    if constexpr (pass == SortPass::scatter) {
        place = __shfl_sync(whole_warp, place, __ffs(static_cast<int>(peers)) - 1) + rank;
        if (digit != 0) sort.entries[place] = {bucket, 2 * index + (digit < 0)};
    }
}

/// One pass of the counting sort. A warp's lanes may be in different polynomials, with different windows.
template <class Fr, SortPass pass>
__global__ void __launch_bounds__(block_threads) sort_batch_digits(const BatchDigitArguments sort) {
    const std::uint32_t place = sort.first_place + grid_thread();
    const PolynomialTask task =
        sort.polynomials.tasks[find_polynomial<&PolynomialTask::first_place>(sort.polynomials, place)];
    const std::uint32_t index = place - task.first_place;
    Scalar value{};
    if (grid_thread() < sort.count && index < task.length) value = sort.scalars[grid_thread()];
    // The digits of a reduced scalar are spent by the last window of the last piece.
    SignedDigits<Fr> digits(Fr{value}.is_reduced() ? value : Scalar{});

    std::uint32_t base = task.first_base + index * task.windows.multiples;
    for (std::uint32_t window = 0; any_lane(!digits.is_spent());) {
        enter_digit<pass>(sort, task.first_bucket + (window << task.windows.bucket_bits()),
                          digits.take(task.windows.width(window)), base);
        if (++window < task.windows.count) continue;
        window = 0;
        ++base;
    }
}

/// Bucket j of a row that starts `offset` into its window counts offset + j + 1 times, at the window's weight. The four
/// stages are steps of one loop, so that the kernel holds one point and has one addition, which also doubles.
template <class F>
__global__ void __launch_bounds__(group_block_threads) weigh_rows(const WeighArguments work) {
    if (grid_thread() >= work.rows) return;
    const std::uint32_t polynomial = find_polynomial<&PolynomialTask::first_row>(work.polynomials, grid_thread());
    const PolynomialTask task = work.polynomials.tasks[polynomial];
    const std::uint32_t bucket_bits = task.windows.bucket_bits();
    const std::uint32_t size = 1U << row_bits_of(task.windows, work.row_bits);
    const std::uint32_t start = (grid_thread() - task.first_row) * size;
    const std::uint32_t window = start >> bucket_bits;
    const std::uint32_t offset = start - (window << bucket_bits);
    Xyzz<F>* row = static_cast<Xyzz<F>*>(work.buckets) + task.first_bucket + start;
    Xyzz<F>* share = static_cast<Xyzz<F>*>(work.shares.sums) + grid_thread();
    work.shares.buckets[grid_thread()] = polynomial;

    const std::uint32_t multiplied = size + (offset == 0 ? 0 : 2 * bucket_bits);
    const std::uint32_t added = multiplied + size;
    const std::uint32_t shifted = added + window * bucket_bits + min(window, task.windows.full_count);
    PointSum<F> sum = PointSum<F>::infinity();
    for (std::uint32_t step = 0; step < shifted; ++step) {
        if (step == size) sum = PointSum<F>::infinity();
        Xyzz<F>* term = share;
        if (step < size) {
            // Each bucket becomes the sum of those from it on, and so the first the whole row's.
            term = row + (size - 1 - step);
        } else if (step < multiplied) {
            // The whole row times the offset: for each bit a doubling, then perhaps an addition.
            const std::uint32_t left = multiplied - 1 - step;
            if (left % 2 == 0) term = (offset >> left / 2 & 1) != 0 ? row : nullptr;
        } else if (step < added) {
            term = row + (step - multiplied);
        }
        if (term == share) sum.store(*share);
        sum.add(term);
        if (step < size) sum.store(*term);
    }
    sum.store(*share);
}

template <class Curve>
BatchKernels batch_kernels_for() {
    return {{sort_batch_digits<typename Curve::Fr, SortPass::count>, "count_batch_digits"},
            {sort_batch_digits<typename Curve::Fr, SortPass::scatter>, "scatter_batch_digits"},
            {weigh_rows<typename Curve::Fp>, "weigh_rows"}};
}

}  // namespace

const BatchKernels& batch_kernels(CurveId curve) {
    static const BatchKernels bn254 = batch_kernels_for<Bn254>();
    static const BatchKernels bls12_381 = batch_kernels_for<Bls12381>();
    return curve == CurveId::bn254 ? bn254 : bls12_381;
}

}  // namespace millrace::cuda
