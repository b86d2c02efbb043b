#pragma once

#include <filesystem>
#include <functional>

#include "cli/bench/commit_report.hpp"
#include "cli/bench_command.hpp"
#include "common/os/child_process.hpp"

namespace millrace {

/// A program that prints the milliseconds of one bare MSM.
using BareMsmCommand = std::function<ChildProcess::Command(CurveId curve, std::uint64_t points)>;

/// Times commitments to the same scalars, cut in several ways, in a cluster of the program `millrace`. Each way has a
/// last run that is always checked, and a run whose commitments differ from that one's is a `Fault::job`.
CommitReport run_commit_benchmark(const BenchOptions& options, const std::filesystem::path& millrace,
                                  const BareMsmCommand& bare_msm);

}  // namespace millrace
