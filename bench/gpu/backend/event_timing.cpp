#include "bench/gpu/backend/event_timing.hpp"

#include <algorithm>

#include "bench/gpu/kernel_time.hpp"
#include "bench/gpu/kernel_trace.hpp"
#include "common/base/error.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::bench {
namespace {

void print_against(std::vector<KernelRun> runs, double events_ms) {
    if (runs.empty()) fail(Fault::system, "CUPTI recorded no kernel");
    std::sort(runs.begin(), runs.end(),
              [](const auto& left, const auto& right) { return left.start_ns < right.start_ns; });
    std::uint64_t busy_ns = 0, reached_ns = 0;
    for (const KernelRun& run : runs) {
        if (run.end_ns <= reached_ns) continue;
        busy_ns += run.end_ns - std::max(run.start_ns, reached_ns);
        reached_ns = run.end_ns;
    }
    const double busy_ms = static_cast<double>(busy_ns) / 1e6;
    fmt::print("; CUPTI: {:.3f} ms in {} kernels, {:.3f} ms from first to last; ours is {:+.1f}%", busy_ms, runs.size(),
               static_cast<double>(reached_ns - runs.front().start_ns) / 1e6, 100 * (events_ms / busy_ms - 1));
}

}  // namespace

bool compare_event_timing(const std::string& uuid, unsigned log_size) {
    using Partition = testing::KnownPartition<Bn254>;
    const std::optional<std::string> untraced = start_kernel_trace();
    const std::size_t rows = std::size_t{1} << log_size;
    const auto backend = make_cuda_backend(uuid);
    const TransparentKey<Bn254> key(rows, 1, log_size, 251);
    const auto resident = backend->load(key.key());
    testing::Random random(4);
    const Partition partition(*backend, key, Partition::draw(key, rows, testing::Values::uniform, random));

    for (int run = 1; run <= 3; ++run) {
        if (!untraced) take_kernel_runs();
        const auto computation = resident->start(partition.view(), B1Sum::skip);
        computation->await_input();
        const Sums<Bn254> sums = computation->await_sums();
        if (!partition.wrong_sums(sums, B1Sum::skip).empty()) fail(Fault::device, "a partition gave wrong sums");
        fmt::print("partition {} of 2^{} rows: our events: {:.3f} ms in kernels", run, log_size,
                   kernel_ms(sums.phases));
        if (!untraced) print_against(take_kernel_runs(), kernel_ms(sums.phases));
        fmt::print("\n");
    }
    if (untraced) fmt::print("not compared: {}\n", *untraced);
    return !untraced;
}

}  // namespace millrace::bench
