#include "cli/bench_command.hpp"

#include <unistd.h>

#include "cli/bench/benchmark.hpp"
#include "cli/bench/commit_benchmark.hpp"
#include "cli/programs.hpp"

namespace millrace {
namespace {

ChildProcess::Command bare_msm_command(CurveId curve, std::uint64_t points) {
    return cli::gpu_command({.address = protocol::Address::make_private(), .curve = curve, .time_msm_points = points},
                            STDERR_FILENO);
}

}  // namespace

int run_bench(const BenchOptions& options) {
    const std::filesystem::path millrace = std::filesystem::read_symlink("/proc/self/exe");
    const auto print = [&](const auto& report) {
        fmt::print("{}", options.json ? report.to_json() : report.to_text());
    };
    if (options.commit) {
        print(run_commit_benchmark(options, millrace, bare_msm_command));
    } else {
        print(run_benchmark(options, millrace));
    }
    return 0;
}

}  // namespace millrace
