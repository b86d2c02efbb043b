#include "cli/bench_command.hpp"

#include <unistd.h>

#include "cli/bench/benchmark.hpp"
#include "cli/bench/commit_benchmark.hpp"
#include "cli/bench/synthesis_benchmark.hpp"
#include "cli/cluster_plan.hpp"
#include "cli/programs.hpp"

namespace millrace {
namespace {

ChildProcess::Command bare_msm_command(CurveId curve, std::uint64_t points) {
    return cli::gpu_command({.address = protocol::Address::make_private(), .curve = curve, .time_msm_points = points},
                            STDERR_FILENO);
}

ChildProcess::Command synthesis_command(const std::string& id, unsigned runs, const Descriptor& partition) {
    protocol::Launch launch = cli::make_service_launch(protocol::Address::make_private(), {});
    launch.filecoin = id;
    launch.timed_runs = runs;
    ChildProcess::Command command = cli::synth_command(launch, STDERR_FILENO);
    command.descriptors.resize(protocol::input_descriptor + 1, -1);
    command.descriptors[protocol::input_descriptor] = partition.get();
    return command;
}

}  // namespace

int run_bench(const BenchOptions& options) {
    const std::filesystem::path millrace = std::filesystem::read_symlink("/proc/self/exe");
    const auto print = [&](const auto& report) {
        fmt::print("{}", options.json ? report.to_json() : report.to_text());
    };
    if (options.commit) {
        print(run_commit_benchmark(options, millrace, bare_msm_command));
    } else if (options.synthesis) {
        print(run_synthesis_benchmark(options, synthesis_command));
    } else {
        print(run_benchmark(options, millrace));
    }
    return 0;
}

}  // namespace millrace
