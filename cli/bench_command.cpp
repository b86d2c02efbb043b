#include "cli/bench_command.hpp"

#include "cli/bench/benchmark.hpp"

namespace millrace {

int run_bench(const BenchOptions& options) {
    const BenchReport report = run_benchmark(options, std::filesystem::read_symlink("/proc/self/exe"));
    fmt::print("{}", options.json ? report.to_json() : report.to_text());
    return 0;
}

}  // namespace millrace
